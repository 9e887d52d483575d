"""A run in memory, and the one place where a unit changes state.

Records are what is stored. Everything else here is derived from them by `Run.relink`, so a run that is
loaded again after any commit carries on as if nothing had happened.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from heapq import heappush

from jobnet.model.conditions import Dismissal, judge
from jobnet.model.messages import attempt_id
from jobnet.model.plan import Node, Plan
from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.states import ENDED, UNDER_WAY, Reason, State
from jobnet_manager.engine.decisions import Decisions
from jobnet_manager.engine.resources import Resource


@dataclass
class World:
    """What all runs share."""

    resources: dict[str, Resource]
    known_hosts: frozenset[str] | None
    now: int = 0
    decisions: Decisions = field(default_factory=Decisions)
    busy: "dict[Run, None]" = field(default_factory=dict)
    """Runs with units to look at, in turn."""
    timers: list[tuple[int, str, int]] = field(default_factory=list)
    """A heap of (time, run, index): when to look at a unit again."""
    under_way: "defaultdict[str, dict[str, Unit]]" = field(default_factory=lambda: defaultdict(dict))
    """By host and attempt id, oldest first."""
    namesakes: "defaultdict[str, list[Run]]" = field(default_factory=lambda: defaultdict(list))
    awaiting: "dict[tuple[str, str], dict[Unit, None]]" = field(default_factory=dict)
    """The jobs that wait for a jobnet, by its name and date."""


class Unit(Node):
    __slots__ = (
        "active",
        "children",
        "doubt",
        "in_line",
        "line",
        "open_children",
        "placed",
        "record",
        "run",
        "scheduled",
        "successors",
        "waits",
    )
    run: "Run"
    record: UnitRecord
    children: "Sequence[Unit]"
    successors: "list[Unit] | None"
    scheduled: bool
    waits: int
    """Predecessors that have not ended, or that have something upstream of them that has not."""
    doubt: "Unit | None"
    """A lost job: itself, or one inside it or upstream of it."""
    open_children: int
    placed: bool
    """It holds one of its parent's `max_parallel` places."""
    in_line: bool
    active: int
    """Children that hold a place."""
    line: list[int] | None
    """A heap of the children that wait for a place."""

    @property
    def attempt(self) -> str:
        return attempt_id(self.run.record.id, self.path, self.record.attempt)

    @property
    def resource(self) -> Resource | None:
        return self.run.world.resources.get(self.step.uses) if self.kind == "job" else None

    def predecessors(self) -> "list[Unit]":
        return [self.parent.children[position] for position in self.after] if self.parent else []

    def ancestors(self) -> "Iterator[Unit]":
        unit = self
        while unit.parent:
            yield (unit := unit.parent)

    def judge(self) -> Dismissal | None:
        earlier = self.predecessors()
        lost = next((other.doubt for other in earlier if other.doubt), None)
        return judge(self, [(other, other.record) for other in earlier], lost)

    def is_overdue(self) -> bool:
        """It was skipped for a cause that has since gone, so only a rerun stands between it and running."""
        if self.record.state is not State.SKIPPED or self.waits:
            return False
        dismissal = self.judge()
        return dismissal is None or dismissal.state is not State.SKIPPED

    def schedule(self) -> None:
        """Have the engine look at it. Units are looked at in file order."""
        if not self.scheduled:
            self.scheduled = True
            heappush(self.run.agenda, self.index)
            self.run.world.busy[self.run] = None

    def schedule_at(self, time: int) -> None:
        heappush(self.run.world.timers, (time, self.run.record.id, self.index))

    def touch(self) -> None:
        """Its record has changed."""
        self.run.world.decisions.changed[self.run].add(self)

    def move(self, state: State, reason: Reason | None = None, message: str | None = None) -> None:
        record = self.record
        before, record.state, record.reason, record.message = record.state, state, reason, message
        self.touch()
        if self.kind == "job" and before is not state:
            self._recount(before, state)
        if state in ENDED or state is State.PENDING:
            self.step_back()
        if state in ENDED and before not in ENDED:
            self._end()

    def take_place(self) -> None:
        assert self.parent
        self.placed = True
        self.parent.active += 1

    def step_back(self) -> None:
        """Give up its places. A lost job keeps its resource, which it may still be using."""
        if self.record.queued_at is not None:
            self.record.queued_at = None
            self.touch()
        if self.placed and self.parent:
            self.placed = False
            self.parent.active -= 1
            self.parent.schedule()
        if self.step.uses and self.record.state is not State.LOST and (resource := self.resource):
            resource.release(self)

    def _recount(self, before: State, state: State) -> None:
        changed, group = self.run.world.decisions.changed[self.run], self.parent
        while group:
            counts = group.record.counts = group.record.counts or {}
            if before is not State.PENDING and (left := counts.pop(before) - 1):
                counts[before] = left
            if state is not State.PENDING:
                counts[state] = counts.get(state, 0) + 1
            changed.add(group)
            group = group.parent

    def _end(self) -> None:
        if not self.waits:
            self.clear_the_way()
        if self.parent:
            self.parent.open_children -= 1
            if not self.parent.open_children:
                self.parent.schedule()

    def clear_the_way(self) -> None:
        """It and all upstream of it have ended.

        A kill or a rerun can leave an ended unit behind one that has not. The order holds through it all the same.
        """
        cleared = [self]
        while cleared:
            unit = cleared.pop()
            if unit.kind == "job" and unit.record.outcome is State.LOST:
                unit.doubt = unit
            if unit.doubt and unit.parent:
                unit.parent.doubt = unit.parent.doubt or unit.doubt
            for successor in unit.successors or ():
                successor.doubt = successor.doubt or unit.doubt
                successor.waits -= 1
                if successor.waits:
                    continue
                if successor.record.state in ENDED:
                    cleared.append(successor)
                else:
                    successor.schedule()


class Run:
    def __init__(
        self, world: World, number: int, record: RunRecord, plan: Plan, records: Mapping[int, UnitRecord]
    ) -> None:
        self.world = world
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
            unit.line = unit.doubt = None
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
            self.world.under_way[record.host][unit.attempt] = unit
        if parent:
            parent.open_children += 1
            if parent.max_parallel and (record.state in UNDER_WAY or record.queued_at is not None):
                unit.take_place()
        if not parent or parent.record.state is State.RUNNING or parent.record.fate:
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
            holder.run is self for resource in self.world.resources.values() for holder in resource.holders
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
            unit.children, unit.successors, unit.doubt = (), None, None
        self.units = []
        self.forget_outputs()
        vars(self).pop("jobs_by_path", None)
