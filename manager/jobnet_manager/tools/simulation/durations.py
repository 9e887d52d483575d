"""How long each simulated job takes and how it ends, from an earlier run, its `estimate` or the default."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import StrEnum, auto

from jobnet.client import Snapshot
from jobnet.errors import InputError
from jobnet.model.messages import Ended
from jobnet.model.nodes import Node
from jobnet.model.plan import Plan
from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED_WELL, Reason
from jobnet.model.trees import lists_written, sample_tree
from jobnet.text import counted, quoted
from jobnet_manager.engine import Run, Unit
from jobnet_manager.tools.simulation.scenario import Scenario

UNKNOWN_OUTPUT = "unknown.output"
_MOST_LISTED = 20


class Basis(StrEnum):
    """Where a job's time came from."""

    MEASURED = auto()
    ESTIMATED = auto()
    CUT_SHORT = auto()
    DEFAULT = auto()
    MISSING = auto()
    WAIT_TIMED = auto()
    WAIT_OVER = auto()


def position_of(run: Run) -> int:
    """Which of the scenario's submissions a run is, from 0. A simulated run's id counts them from 1."""
    return int(run.record.id) - 1


def ending_after(job: Unit, ms: int, outputs: Mapping[str, str] | None) -> Ended:
    """How an attempt ends that needs this long: well, unless it reaches its timeout. `outputs` are earlier ones."""
    step = job.step
    if step.command and step.timeout_ms and ms >= step.timeout_ms:
        return Ended(job.attempt, "killed", Reason.TIMEOUT, ran_ms=step.timeout_ms)
    ended = Ended(job.attempt, ran_ms=ms)
    if step.command:
        ended.exit_code = min(step.success)[0] if step.success else 0
    if step.outputs:
        known = {**job.run.plan.vars, **(outputs or {})}
        ended.outputs = {name: known.get(name, UNKNOWN_OUTPUT) for name in step.outputs}
    return ended


class Durations:
    """Chooses each job's time, and remembers on what basis, so that the report can say what it assumed."""

    def __init__(self, scenario: Scenario) -> None:
        self._default = scenario.default_estimate_ms
        self._run_labels = scenario.labels()
        self.earlier_records: dict[Run, Mapping[str, UnitRecord]] = {}
        self.used: defaultdict[Basis, dict[Unit, None]] = defaultdict(dict)

    def run_label(self, run: Run) -> str:
        return self._run_labels[position_of(run)]

    def label(self, unit: Unit) -> str:
        """The unit's path, after its run's label if there are several runs."""
        return unit.path if len(self._run_labels) == 1 else f"{self.run_label(unit.run)}: {unit.path}"

    def duration(self, job: Unit) -> int:
        basis, ms = self._choose(job)
        if not job.step.command:
            basis = Basis.WAIT_TIMED if ms else Basis.WAIT_OVER
        self.used[basis][job] = None
        return ms

    def _choose(self, job: Unit) -> tuple[Basis, int]:
        """The time of a job that failed says little of one that succeeds, so an estimate beats it."""
        earlier, took = self._earlier(job), None
        if earlier and earlier.started_at is not None and earlier.ended_at is not None:
            took = earlier.ended_at - earlier.started_at
            if earlier.state in ENDED_WELL and not earlier.marked:
                return Basis.MEASURED, took
        if job.step.estimate_ms is not None:
            return Basis.ESTIMATED, job.step.estimate_ms
        if took is not None:
            return Basis.CUT_SHORT, took
        if self._default is not None and job.step.command:
            return Basis.DEFAULT, self._default
        return Basis.MISSING, 0

    def _earlier(self, job: Unit) -> UnitRecord | None:
        records = self.earlier_records[job.run]
        return (records.get(job.path) or records.get(job.pattern)) if records else None

    def ending(self, job: Unit) -> Ended:
        earlier = self._earlier(job) if job.step.outputs else None
        return ending_after(job, self.duration(job), earlier.outputs if earlier else None)

    def require_durations(self) -> None:
        """Refuse a batch in which a job was sent with no known time. A job that was never sent needs none."""
        alike: defaultdict[int, list[Unit]] = defaultdict(list)
        for job in self.used.get(Basis.MISSING, ()):
            alike[id(job.step)].append(job)
        if not alike:
            return
        names = [self.label(first) + (f" and {len(rest):,} like it" if rest else "") for first, *rest in alike.values()]
        if len(names) > _MOST_LISTED:
            names[_MOST_LISTED:] = ["and more"]
        raise InputError(
            f"No duration is known for {counted(len(self.used[Basis.MISSING]), 'job')}:\n"
            + "".join(f"  {name}\n" for name in names)
            + "Give each an `estimate`, take times from an earlier run with --from-run RUN, "
            "or pass one time for all such jobs, as in --default-estimate 5m."
        )


def read_earlier_records(plans: Sequence[Plan], runs: Sequence[Snapshot]) -> list[dict[str, UnitRecord]]:
    """For each plan, its jobs' records in these runs. A run serves the plans of its name, or all if none has it."""
    earlier_records: list[dict[str, UnitRecord]] = [{} for _ in plans]
    names = {plan.name for plan in plans}
    for run in runs:
        run.read_all()
        started = [job for job in _jobs(run.root) if run.record(job).started_at is not None]
        shared = [_records_for(plan, run, started) if _serves(run, plan, names) else {} for plan in plans]
        if not any(shared):
            raise InputError(
                f"--from-run: run {run.run.id} of {quoted(run.plan.name)} started none of these jobs. "
                "`jobnet runs` lists other runs."
            )
        for earlier, records in zip(earlier_records, shared, strict=True):
            earlier |= records
    return earlier_records


def read_earlier_lists(plans: Sequence[Plan], runs: Sequence[Snapshot]) -> list[dict[str, dict[str, list[str]]]]:
    """For each plan, what its jobs wrote for a `for_each` in these runs."""
    names = {plan.name for plan in plans}
    return [
        {
            job.path: lists
            for run in runs
            if _serves(run, plan, names)
            for job in _jobs(run.root)
            if (lists := lists_written(job, run.record(job), run.read_list))
        }
        if any(step.lists for step in plan.root.walk())
        else {}
        for plan in plans
    ]


def _serves(run: Snapshot, plan: Plan, names: set[str]) -> bool:
    return plan.name == run.plan.name or run.plan.name not in names


def _records_for(plan: Plan, run: Snapshot, started: list[Node]) -> dict[str, UnitRecord]:
    """A copy that the earlier run did not have goes by the middle one of those that it had."""
    wanted, alike = {job.pattern for job in _jobs(sample_tree(plan))}, defaultdict[str, list[UnitRecord]](list)
    records = {}
    for job in started:
        if (pattern := job.pattern) in wanted:
            records[job.path] = record = run.record(job)
            if pattern != job.path and record.state in ENDED_WELL and not record.marked:
                alike[pattern].append(record)
    for pattern, copies in alike.items():
        records[pattern] = sorted(copies, key=lambda record: record.worked_ms(0) or 0)[len(copies) // 2]
    return records


def _jobs(root: Node) -> list[Node]:
    return [node for node in root.walk() if node.kind == "job"]
