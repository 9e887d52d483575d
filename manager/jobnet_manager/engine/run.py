"""A run in memory.

Records are what is stored. Everything else here is derived from them by `Run.relink`, so a run that is
loaded again after any commit carries on as if nothing had happened.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from jobnet.model.plan import Node, Plan
from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.states import ENDED, UNDER_WAY, State
from jobnet_manager.engine.decisions import Decisions
from jobnet_manager.engine.resources import Resource
from jobnet_manager.engine.unit import Unit


@dataclass
class EngineState:
    """What all runs share."""

    resources: dict[str, Resource]
    known_hosts: frozenset[str] | None
    now: int = 0
    decisions: Decisions = field(default_factory=Decisions)
    busy: "dict[Run, None]" = field(default_factory=dict)
    """Runs with units to look at, in turn."""
    timers: list[tuple[int, str, int]] = field(default_factory=list)
    """A heap of (time, run, index): when to look at a unit again."""
    under_way: defaultdict[str, dict[str, Unit]] = field(default_factory=lambda: defaultdict(dict))
    """By host and attempt id, oldest first."""
    runs_by_name: "defaultdict[str, list[Run]]" = field(default_factory=lambda: defaultdict(list))
    awaiting: dict[tuple[str, str], dict[Unit, None]] = field(default_factory=dict)
    """The jobs that wait for a jobnet, by its name and date."""


class Run:
    def __init__(
        self, engine: EngineState, number: int, record: RunRecord, plan: Plan, records: Mapping[int, UnitRecord]
    ) -> None:
        self.engine = engine
        self.number = number
        """Its rank by age among the runs in memory."""
        self.record = record
        self.plan = plan
        self.agenda: list[int] = []
        self.has_outputs = any(step.outputs for step in plan.root.walk())
        self.deadline_set = False
        self.root = Unit(plan.root)
        self.units: list[Unit] = []
        self._adopt(self.root, records)
        self.relink()

    def _adopt(self, unit: Unit, records: Mapping[int, UnitRecord]) -> None:
        unit.run, unit.record = self, records.get(unit.index) or UnitRecord()
        unit.successors, unit.scheduled = None, False
        unit.children = () if unit.kind == "job" else list(unit.expand())
        self.units.append(unit)
        for child in unit.children:
            self._adopt(child, records)
        for child in unit.children:
            for position in child.after:
                earlier = unit.children[position]
                earlier.successors = earlier.successors or []
                earlier.successors.append(child)

    def relink(self) -> None:
        """Derive the counters from the records, and look again at every unit that could move."""
        self.forget_outputs()
        for unit in self.units:
            unit.open_children = unit.active = 0
            unit.placed = unit.in_line = False
            unit.line = unit.lost_upstream = None
            unit.waits = len(unit.after)
            self._restore_resource(unit)
            if unit.record.state not in ENDED:
                self._restore_open(unit)
        for group in reversed(self.units):  # Innermost first, so that a group knows of the lost jobs in it.
            for child in group.children:
                if child.record.state in ENDED and not child.after:
                    child.clear_the_way()

    def _restore_resource(self, job: Unit) -> None:
        if job.step.uses and (resource := job.resource):
            if job.record.state in UNDER_WAY or job.record.state is State.LOST:
                resource.holders.add(job)
            elif job.record.queued_at is not None:
                resource.join_line(job)

    def _restore_open(self, unit: Unit) -> None:
        record, parent = unit.record, unit.parent
        if record.host and record.state in UNDER_WAY:
            self.engine.under_way[record.host][unit.attempt] = unit
        if parent:
            parent.open_children += 1
            if parent.max_parallel and (record.state in UNDER_WAY or record.queued_at is not None):
                unit.take_place()
        if not parent or parent.record.state is State.RUNNING or parent.record.pending_end_state:
            unit.schedule()

    def forget_outputs(self) -> None:
        """These remember what has been worked out so far: the outputs written in each unit, and upstream of it."""
        self.outputs_in: dict[Unit, dict[str, tuple[int, str]]] = {}
        self.outputs_before: dict[Unit, dict[str, tuple[int, str]]] = {}

    @cached_property
    def jobs_by_path(self) -> dict[str, Unit]:
        return {unit.path: unit for unit in self.units if unit.kind == "job"}

    def unit_at(self, path: str) -> Unit:
        return self.units[Node(self.plan.root).locate(path).index]

    @property
    def is_open(self) -> bool:
        """Whether the engine needs it in memory: it is live, or a lost job of its holds a resource."""
        return self.root.record.state not in ENDED or any(
            holder.run is self for resource in self.engine.resources.values() for holder in resource.holders
        )

    def summary(self) -> RunRecord:
        """Its record, brought up to date from the root's."""
        record, root = self.record, self.root.record
        record.state, record.message, record.counts = root.state, root.message, root.counts or {}
        record.started_at, record.ended_at = root.started_at, root.ended_at
        return record

    def discard(self) -> None:
        """Break its cycles, so that the memory comes back now and not at some later collection."""
        for unit in self.units:
            unit.children, unit.successors, unit.lost_upstream = (), None, None
        self.units = []
        self.forget_outputs()
        vars(self).pop("jobs_by_path", None)
