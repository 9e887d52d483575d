"""A real cluster played on in virtual time, from its stored records, until one date's runs have ended or cannot."""

import datetime
from collections import Counter, deque
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from jobnet.client import HostStatus
from jobnet.client.operations.outlook import OutlookOperations
from jobnet.model import catch_up
from jobnet.model.admission import Limits
from jobnet.model.awaiting import Wait, judge
from jobnet.model.messages import Attempt, Ended
from jobnet.model.pauses import Pauses
from jobnet.model.placement import NO_CLASS
from jobnet.model.records import ManagerSettings, RunRecord
from jobnet.model.runs import new_run, tick_run_id
from jobnet.model.schedule import Miss
from jobnet.model.states import ENDED, UNDER_WAY, Reason, State
from jobnet.model.trees import StoredRun
from jobnet_manager.engine import Decisions, Engine, Run, Unit
from jobnet_manager.tools.planning.coming import ComingTick
from jobnet_manager.tools.planning.facts import ProjectedFacts
from jobnet_manager.tools.simulation.agent import VirtualAgent
from jobnet_manager.tools.simulation.durations import ending_after
from jobnet_manager.tools.simulation.lists import AssumedLists
from jobnet_manager.tools.simulation.virtual_cluster import VirtualCluster

_LOOK_MS = 15 * 60_000
_VERDICT_MS = 1
"""A manager judges a wait between two cycles, so the jobs after it queue behind those of runs that had no wait."""


class Present(NamedTuple):
    """The cluster as a projection finds it."""

    now: int
    settings: ManagerSettings
    pauses: Pauses
    hosts: dict[str, HostStatus]


class Projection(VirtualCluster):
    """A host that is offline has no agent here, so what is sent to it never ends."""

    def __init__(
        self,
        present: Present,
        date: datetime.date,
        stored: OutlookOperations,
        facts: ProjectedFacts,
        item_counts: Mapping[str, int],
    ) -> None:
        settings = present.settings
        engine = Engine(settings.resources, host_groups=settings.host_groups, confinements=settings.projects)
        super().__init__(engine, present.now)
        self.present, self.facts = present, facts
        self.engine.set_pauses(present.pauses)
        self.agents = {name: self._agent(host) for name, host in present.hosts.items() if host.online}
        self.settled: list[tuple[ComingTick, Run | Miss | None]] = []
        """What became of each of the date's ticks. None if the cluster's pause keeps it from firing."""
        self.lists = AssumedLists(self.engine, item_counts)
        self.untimed: set[Unit] = set()
        self.overrunning: set[Unit] = set()
        self._date, self._usual, self.current_plan = date, cache(stored.usual), cache(stored.current_plan)
        self._ticks: deque[ComingTick] = deque()
        self._own_ticks_left = self._look_at = 0
        self._live: dict[str, Run] = {}
        """The runs that have not ended, of the date and of those before it, which are all that it can wait for."""
        self._own_live: set[str] = set()

    def _agent(self, host: HostStatus) -> VirtualAgent:
        loads = {NO_CLASS: host.own_load, **host.classes}
        limits = {name: Limits(load.max_running, load.max_waiting) for name, load in loads.items()}
        agent = VirtualAgent(host.host, limits, self.on_event)
        agent.host.drained, agent.host.in_trouble = host.drained, bool(host.trouble)
        agent.host.paused = self.present.pauses.since is not None
        return agent

    def take_over(self, runs: Sequence[StoredRun], set_aside: Sequence[RunRecord]) -> None:
        """Go on from these runs, given oldest first. Their jobs keep their slots, and their places in line."""
        for record in set_aside:
            self.engine.open_set_aside(record)
        for stored in runs:
            _recount(self._open(stored))
        for host, under_way in self.engine.under_way.items():
            jobs = sorted(under_way.values(), key=lambda job: (job.record.sent_at or 0, job.rank))
            if agent := self.agents.get(host):
                self._hand_to(agent, jobs)

    def _hand_to(self, agent: VirtualAgent, jobs: Sequence[Unit]) -> None:
        going_on = [job for job in jobs if not job.record.pending_end_state]
        classes = {job: job.record.class_name or NO_CLASS for job in going_on if job.step.command}
        running = {job.attempt: own for job, own in classes.items() if job.record.state is State.RUNNING}
        waiting = {
            job.attempt: own
            for job, own in classes.items()
            if job.record.state is State.WAITING and own in agent.host.loads
        }
        unseen = [job for job in going_on if job.record.state is not State.RUNNING and job.attempt not in waiting]
        for job in jobs:
            if job.record.pending_end_state:
                self.after(0, partial(agent.end, Ended(job.attempt, "killed", Reason.REQUESTED)))
            elif job.record.state is State.RUNNING:
                self._let_finish(agent, job)
        agent.take_over(running, waiting, {job.attempt: job.priority for job in classes if job.priority})
        for job in unseen:
            sent = Attempt(job.attempt, job.record.class_name or NO_CLASS, job.step.command, priority=job.priority)
            sent.from_group = job.record.host_group is not None
            agent.receive(sent)

    def _let_finish(self, agent: VirtualAgent, job: Unit) -> None:
        ended, so_far = self.ending(job), self.now - (job.record.started_at or self.now)
        if so_far > (ended.ran_ms or 0) and job not in self.untimed:
            self.overrunning.add(job)
        ended.ran_ms = max(so_far, ended.ran_ms or 0)
        self.after(ended.ran_ms - so_far, partial(agent.end, ended))

    def _open(self, stored: StoredRun) -> Run:
        record = stored.record
        record.local_host = record.local_host or self.present.settings.local_host
        self.facts.add(run := self.engine.open(*stored))
        if record.date <= str(self._date) and run.root.record.state not in ENDED:
            self._live[record.id] = run
            self._own_live |= {record.id} if record.date == str(self._date) else set()
        return run

    def play_on(self, ticks: Sequence[ComingTick], known: Collection[str]) -> None:
        """`known` are the ids of the runs that exist, as a manager may have fired a tick since it was read."""
        self._ticks = deque(tick for tick in ticks if _run_id(tick) not in known)
        self._own_ticks_left = sum(tick.due.tick.date == self._date for tick in self._ticks)
        self._await_tick()
        self.play()

    def is_done(self) -> bool:
        return not self._own_ticks_left and not self._own_live

    def _await_tick(self) -> None:
        if self._ticks:
            self.after(max(0, self._ticks[0].due.tick.at - self.now), self._tick)

    def _tick(self) -> None:
        coming = self._ticks.popleft()
        tick = coming.due.tick
        if tick.date > self._date and not self._may_be_held_up():
            self._ticks = deque(other for other in self._ticks if other.due.tick.date <= self._date)
        else:
            self._own_ticks_left -= tick.date == self._date
            self._settle(coming)
        self._await_tick()

    def _may_be_held_up(self) -> bool:
        """Whether later dates can still compete with this one. Once all that is left of it is stuck, they cannot."""
        if self._own_ticks_left or self.now < self._look_at:
            return True
        self._look_at = self.now + _LOOK_MS
        has_ticks = any(other.due.tick.date < self._date for other in self._ticks)
        return has_ticks or any(map(self._can_move, (unit for run in self._live.values() for unit in run.units)))

    def _can_move(self, unit: Unit) -> bool:
        record = unit.record
        if record.state in UNDER_WAY and (agent := self.agents.get(record.host or "")):
            return record.state is State.RUNNING or agent.host.loads[NO_CLASS].running > 0
        if record.awaits_member_since is not None:
            members = self.present.settings.host_groups.get(record.host_group or "", ())
            return any(self.agents[host].host.running for host in members if host in self.agents)
        return record.state is State.PENDING and (record.not_before or record.queued_at) is not None

    def _settle(self, coming: ComingTick) -> None:
        schedule, due, following = coming
        record, plan = self.facts.record(schedule.name, due.tick.date), self.current_plan(schedule.name)
        is_settled = catch_up.is_settled(due, record) and record.run != _run_id(coming)
        if not plan or is_settled or catch_up.gives_way(due, following, self.now):
            return
        miss = catch_up.find_miss(schedule, due, following, self.now, self.present.pauses)
        miss = miss or (self._overlap(coming) if plan.overlap == "skip" else None)
        result: Run | Miss | None = miss
        if self.present.pauses.since is not None and not schedule.paused_by:
            result = None
        elif miss:
            record.tick = record.tick or miss.reason
            record.skipped = not record.run and catch_up.skip_counts(due, following, record)
            if record.skipped:
                self._answer([wait for wait in self.engine.waits if wait.name == schedule.name])
        else:
            run = new_run(plan, due.tick.date, "schedule", run_id=_run_id(coming))
            run.submitted_at, run.project, run.orders_ahead = self.now, schedule.project, record.orders_ahead
            record.run, record.tick, record.skipped, record.orders_ahead = run.id, "used", False, []
            result = self._open(StoredRun(run, plan, {}))
        if due.tick.date == self._date:
            self.settled.append((coming, result))

    def _overlap(self, coming: ComingTick) -> Miss | None:
        live = self.engine.live_run_named(coming.schedule.name)
        if not live:
            return None
        tick = coming.due.tick
        return Miss(tick.at, str(tick.date), "overlap", "An earlier run will still be live, and `overlap` is skip.")

    def ending(self, job: Unit) -> Ended:
        if usual := self._usual(job.run.record.name).get(job.pattern):
            return self.lists.add_to(ending_after(job, usual.ms, usual.outputs), job, usual.lists)
        if job.step.estimate_ms is None:
            self.untimed.add(job)
        return self.lists.add_to(ending_after(job, job.step.estimate_ms or 0, None), job, {})

    def follow_up(self, decisions: Decisions) -> None:
        if decisions.questions:
            self.after(_VERDICT_MS, partial(self._answer, decisions.questions))
        for change in decisions.changed:
            if change.record.state in ENDED:
                self._live.pop(change.record.id, None)
                self._own_live.discard(change.record.id)

    def _answer(self, questions: Sequence[Wait]) -> None:
        for wait in questions:
            self.engine.tell(wait, judge(wait, self.facts))


def _run_id(coming: ComingTick) -> str:
    tick = coming.due.tick
    return tick_run_id(coming.schedule.name, tick.date if coming.due.is_overtaken else tick.at)


def _recount(run: Run) -> None:
    """A large run is read in pieces while its manager works, so its groups' counts may not match its jobs."""
    for group in (unit for unit in reversed(run.units) if unit.kind != "job"):
        counts = Counter[State]()
        for child in group.children:
            counts.update([child.record.state] if child.kind == "job" else child.record.counts)
        del counts[State.PENDING]
        group.record.counts = dict(counts)
