"""Playing a scenario to its end."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from jobnet.errors import InputError
from jobnet.model.admission import Load, refusing_limit
from jobnet.model.awaiting import Verdict, judge
from jobnet.model.messages import Ended, Refusal, Waiting
from jobnet.model.placement import Placement
from jobnet.model.records import PastAttempt, UnitRecord
from jobnet.model.resolution import NOT_YET_KNOWN, lacks_its_file
from jobnet.model.runs import new_run
from jobnet.model.states import NO_WAITING_PLACE, State
from jobnet.model.unit_times import deadline_at, not_before_at
from jobnet_manager.engine import Decisions, Engine, Run, Unit
from jobnet_manager.tools.simulation.agent import VirtualAgent
from jobnet_manager.tools.simulation.durations import UNKNOWN_OUTPUT, Durations, position_of
from jobnet_manager.tools.simulation.lists import AssumedLists
from jobnet_manager.tools.simulation.scenario import Scenario, Submission
from jobnet_manager.tools.simulation.virtual_cluster import VirtualCluster
from jobnet_manager.tools.simulation.waits import SimulatedFacts

_NOT_YET = Verdict(trouble="It is not among the simulated jobnets.")


class Playback(VirtualCluster):
    """A scenario, played to its end as this object is made. Times are then milliseconds from the scenario's start."""

    def __init__(self, scenario: Scenario) -> None:
        project, confinement, _ = allowance = scenario.allowance
        confinements = {project: confinement} if confinement else {}
        engine = Engine(scenario.resources, scenario.hosts, scenario.host_groups, 0, confinements)
        super().__init__(engine, scenario.start.at)
        self.scenario = scenario
        self.durations = Durations(scenario)
        self.lists = AssumedLists(self.engine, scenario.item_counts)
        self.agents = {
            name: VirtualAgent(name, limits, self.on_event, allowance) for name, limits in scenario.hosts.items()
        }
        self.refused: Counter[Placement] = Counter()
        """Attempts that each limit had no room for."""
        self.held: list[Unit] = []
        self._units_seen = defaultdict[Run, int](int)
        self.facts = SimulatedFacts(scenario.start.date)
        self._names = {submission.plan.name for submission in scenario.submissions}
        self._retried: defaultdict[tuple[str, str], list[UnitRecord]] = defaultdict(list)
        for number, submission in enumerate(scenario.submissions, 1):
            self.after(submission.at, partial(self._submit, str(number), submission))
        self.play()
        self._report_waiting_jobs()
        self.durations.require_durations()
        self.runs = sorted(self.engine.runs.values(), key=position_of)
        """The runs, in the order of their submissions."""
        if scenario.start.at:
            self._count_from(scenario.start.at)

    @property
    def makespan(self) -> int | None:
        """When the last run ends, or None if one never does."""
        ends = [run.root.record.ended_at for run in self.runs if run.root.record.ended_at is not None]
        return max(ends) if len(ends) == len(self.runs) else None

    def jobs(self) -> Iterator[Unit]:
        return (unit for run in self.runs for unit in run.root.walk() if unit.kind == "job")

    def attempts(self, job: Unit) -> list[UnitRecord]:
        return [*self._retried.get((job.run.record.id, job.path), ()), job.record]

    def peaks(self) -> dict[Placement, Load]:
        return {
            Placement(host, name): peak for host, agent in self.agents.items() for name, peak in agent.peaks.items()
        }

    def full_limit(self, job: Unit) -> Placement:
        """The limit that holds up a job which is still waiting at the end."""
        return self.agents[job.record.host or ""].full_limit(job.record.class_name or "")

    def deadline(self, unit: Unit) -> int | None:
        due = deadline_at(unit, unit.record, unit.run.plan, unit.run.record.date)
        return due if due is None or unit.step.deadline_minute is None else due - self.scenario.start.at

    def not_before(self, unit: Unit) -> int | None:
        due = not_before_at(unit, unit.run.plan, unit.run.record.date)
        return None if due is None else due - self.scenario.start.at

    def _count_from(self, origin: int) -> None:
        """Clock times need the engine to run on real instants."""
        for run in self.runs:
            run.record.submitted_at -= origin
            for record in (record for unit in run.units for record in self.attempts(unit)):
                for name in ("sent_at", "started_at", "ended_at", "first_started_at"):
                    if (time := getattr(record, name)) is not None:
                        setattr(record, name, time - origin)

    def _report_waiting_jobs(self) -> None:
        """Tell the engine of the jobs that never got a slot. It need not hear of other waits, which decide nothing."""
        for host, jobs in self.engine.under_way.items():
            for attempt in jobs:
                self.engine.observe(host, Waiting(attempt), self.now)

    def _submit(self, run_id: str, submission: Submission) -> None:
        record = new_run(submission.plan, self.scenario.start.date, "simulate", run_id=run_id)
        record.submitted_at, record.local_host = self.now, self.scenario.local_host
        record.project = self.scenario.allowance.project
        if lacks_its_file(submission.plan):
            record.file = NOT_YET_KNOWN.encode()
        run = self.engine.open(record, submission.plan)
        self.facts.add(run)
        self.durations.earlier_records[run] = submission.earlier
        self._release_holds(run)

    def _release_holds(self, run: Run) -> None:
        """Of the units that the run has gained since the last call."""
        for unit in run.units[self._units_seen[run] :]:
            if unit.is_held(unit.record):
                unit.record.held = False
                unit.put_on_agenda()
                self.held.append(unit)
        self._units_seen[run] = len(run.units)

    def ending(self, job: Unit) -> Ended:
        ended = self.durations.ending(job)
        if not job.step.lists:
            return ended
        earlier = self.scenario.submissions[position_of(job.run)].earlier_lists
        return self.lists.add_to(ended, job, earlier.get(job.path, {}))

    def start_matters(self, job: Unit) -> bool:
        """Every command that starts is played to its end, and only a deadline counts from its start."""
        return job.run.has_deadlines or not job.step.command

    def follow_up(self, decisions: Decisions) -> None:
        for change in decisions.changed:
            self._release_holds(self.engine.runs[change.record.id])
        for refusal in decisions.refusals:
            self._note_refusal(refusal)
        for run_id, entry in decisions.history:
            if isinstance(entry, PastAttempt):
                self._retried[run_id, entry.path].append(entry.record)
        if self.engine.waits:
            self._answer(decisions)

    def _note_refusal(self, refusal: Refusal) -> None:
        if refusal.reason in NO_WAITING_PLACE:
            self.refused[refusing_limit(Placement(refusal.host, refusal.class_name), refusal.reason)] += 1
        elif UNKNOWN_OUTPUT in f"{refusal.host}!{refusal.class_name}":
            raise InputError(
                f"Where {refusal.path} runs depends on an earlier job's output, which a simulation cannot know. "
                "Take it from an earlier run with --from-run RUN, or give that name a value in `vars`."
            )

    def _answer(self, decisions: Decisions) -> None:
        """A jobnet that is not in the scenario is taken to end well once a wait for it has had its time."""
        for wait in decisions.questions:
            self.engine.tell(wait, judge(wait, self.facts) if wait.name in self._names else _NOT_YET)
        changed = (self.engine.runs[run.record.id].units[index] for run in decisions.changed for index in run.units)
        waits = [unit for unit in changed if unit.step.wait_jobnet and unit.record.state is State.RUNNING]
        for job in sorted(waits, key=lambda job: (job.run.record.sequence, job.index)):
            if job.wait.name not in self._names:
                self.after(self.durations.duration(job), partial(self.engine.tell, job.wait, Verdict()))
