"""Playing a scenario to its end. Every decision is the engine's or the admission model's; this only keeps time."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from heapq import heappop, heappush
from itertools import count

from jobnet.errors import InputError
from jobnet.model.admission import Load, refusing_limit
from jobnet.model.awaiting import Verdict, judge
from jobnet.model.messages import Event, Refusal, Running, Waiting
from jobnet.model.placement import Placement
from jobnet.model.records import PastAttempt, UnitRecord
from jobnet.model.runs import new_run
from jobnet.model.states import ENDED_WELL, NO_WAITING_PLACE, State
from jobnet_manager.engine import Decisions, Engine, Run, Unit
from jobnet_manager.tools.simulation.agent import VirtualAgent
from jobnet_manager.tools.simulation.durations import UNKNOWN_OUTPUT, Durations, position_of
from jobnet_manager.tools.simulation.scenario import Scenario, Submission
from jobnet_manager.tools.simulation.waits import SimulatedFacts

MOST_RETRIES = 1_000_000
_NOT_YET = Verdict(trouble="It is not among the simulated jobnets.")


class Playback:
    """A scenario, played to its end as this object is made. Times are milliseconds from the scenario's start."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.durations = Durations(scenario)
        self.agents = {name: VirtualAgent(name, limits, self._on_event) for name, limits in scenario.hosts.items()}
        self.refused: Counter[Placement] = Counter()
        """Attempts that each limit had no room for."""
        self.held: list[Unit] = []
        self.ended_well: dict[str, Run] = {}
        """For each jobnet's name, the first run that ended well."""
        self._engine = Engine(scenario.resources, scenario.hosts)
        self._date = datetime.date.today()
        self._facts = SimulatedFacts(self._date)
        self._names = {submission.plan.name for submission in scenario.submissions}
        self._retried: defaultdict[tuple[str, str], list[UnitRecord]] = defaultdict(list)
        self._retries = self._now = 0
        self._agenda: list[tuple[int, int, Callable[[], None]]] = []
        self._order = count()
        for number, submission in enumerate(scenario.submissions, 1):
            self._after(submission.at, partial(self._submit, str(number), submission))
        self._play()
        self._report_waiting_jobs()
        self.durations.require_durations()
        self.runs = sorted(self._engine.runs.values(), key=position_of)
        """The runs, in the order of their submissions."""

    @property
    def makespan(self) -> int | None:
        """When the last run ends, or None if one never does."""
        ends = [run.root.record.ended_at for run in self.runs if run.root.record.ended_at is not None]
        return max(ends) if len(ends) == len(self.runs) else None

    def jobs(self) -> Iterator[Unit]:
        return (unit for run in self.runs for unit in run.units if unit.kind == "job")

    def attempts(self, job: Unit) -> list[UnitRecord]:
        return [*self._retried.get((job.run.record.id, job.path), ()), job.record]

    def peaks(self) -> dict[Placement, Load]:
        return {
            Placement(host, name): peak for host, agent in self.agents.items() for name, peak in agent.peaks.items()
        }

    def full_limit(self, job: Unit) -> Placement:
        """The limit that holds up a job which is still waiting at the end."""
        return self.agents[job.record.host or ""].full_limit(job.record.class_name or "")

    def _play(self) -> None:
        """Within one instant, all that ends frees its slot before anything that becomes ready asks for one."""
        engine, agenda = self._engine, self._agenda
        while times := [time for time in (engine.next_wake(), agenda[0][0] if agenda else None) if time is not None]:
            self._now = min(times)
            engine.set_time(self._now)
            while agenda and agenda[0][0] == self._now:
                heappop(agenda)[2]()
            while engine.next_wake() == self._now:
                self._carry_out(engine.advance())

    def _report_waiting_jobs(self) -> None:
        """Tell the engine of the jobs that never got a slot. It need not hear of other waits, which decide nothing."""
        for host, jobs in self._engine.under_way.items():
            for attempt in jobs:
                self._engine.observe(host, Waiting(attempt), self._now)

    def _after(self, ms: int, action: Callable[[], None]) -> None:
        heappush(self._agenda, (self._now + ms, next(self._order), action))

    def _submit(self, run_id: str, submission: Submission) -> None:
        record = new_run(submission.plan, self._date, "simulate", run_id=run_id)
        record.submitted_at, record.local_host = self._now, self.scenario.local_host
        run = self._engine.open(record, submission.plan)
        self._facts.add(run)
        self.durations.earlier_records[run] = submission.earlier
        for unit in run.units:
            if unit.is_held(unit.record):
                unit.record.held = False
                self.held.append(unit)

    def _on_event(self, host: str, event: Event) -> None:
        if isinstance(event, Running):
            ended = self.durations.ending(self._engine.under_way[host][event.attempt])
            self._after(ended.ran_ms or 0, partial(self.agents[host].end, ended))
        self._engine.observe(host, event, self._now)

    def _carry_out(self, decisions: Decisions) -> None:
        for host, attempts in decisions.sends.items():
            for attempt in attempts:
                self.agents[host].receive(attempt)
        for host, stops in decisions.stops.items():
            for stop in stops:
                self.agents[host].end(stop)
        for refusal in decisions.refusals:
            self._note_refusal(refusal)
        for run_id, entry in decisions.history:
            if isinstance(entry, PastAttempt):
                self._note_retry(run_id, entry)
        for event in decisions.notice_causes:
            if event.kind == "ended" and event.unit.state in ENDED_WELL:
                self.ended_well.setdefault(event.run.name, self._engine.runs[event.run.id])
        if self._engine.waits:
            self._answer(decisions)

    def _note_refusal(self, refusal: Refusal) -> None:
        if refusal.reason in NO_WAITING_PLACE:
            self.refused[refusing_limit(Placement(refusal.host, refusal.class_name), refusal.reason)] += 1
        elif UNKNOWN_OUTPUT in f"{refusal.host}!{refusal.class_name}":
            raise InputError(
                f"Where {refusal.path} runs depends on an earlier job's output, which a simulation cannot know. "
                "Take it from an earlier run with --from-run RUN, or give that name a value in `vars`."
            )

    def _note_retry(self, run_id: str, attempt: PastAttempt) -> None:
        self._retried[run_id, attempt.path].append(attempt.record)
        self._retries += 1
        if self._retries > MOST_RETRIES:
            raise InputError(
                f"Jobs such as {attempt.path} retry over {MOST_RETRIES:,} times in all, which is the most that is "
                "simulated. Give their `retry` a longer `delay` or fewer `times`."
            )

    def _answer(self, decisions: Decisions) -> None:
        """A jobnet that is not in the scenario is taken to end well once a wait for it has had its time."""
        for wait in decisions.questions:
            self._engine.tell(wait, judge(wait, self._facts) if wait.name in self._names else _NOT_YET)
        changed = (self._engine.runs[run.record.id].units[index] for run in decisions.changed for index in run.units)
        waits = [unit for unit in changed if unit.step.wait_jobnet and unit.record.state is State.RUNNING]
        for job in sorted(waits, key=lambda job: (job.run.record.sequence, job.index)):
            if job.wait.name not in self._names:
                self._after(self.durations.duration(job), partial(self._engine.tell, job.wait, Verdict()))
