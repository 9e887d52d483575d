"""A unit in memory, and the one place where it changes state."""

from collections.abc import Iterator, Sequence
from heapq import heappush
from typing import TYPE_CHECKING

from jobnet.model.conditions import Dismissal, judge
from jobnet.model.messages import attempt_id
from jobnet.model.plan import Node
from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED, Reason, State
from jobnet_manager.engine.resources import Resource

if TYPE_CHECKING:
    from jobnet_manager.engine.run import Run


class Unit(Node):
    __slots__ = (
        "active",
        "children",
        "in_line",
        "line",
        "lost_upstream",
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
    lost_upstream: "Unit | None"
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
        return self.run.engine.resources.get(self.step.uses) if self.kind == "job" else None

    def predecessors(self) -> "list[Unit]":
        return [self.parent.children[position] for position in self.after] if self.parent else []

    def ancestors(self) -> "Iterator[Unit]":
        unit = self
        while unit.parent:
            yield (unit := unit.parent)

    def judge(self) -> Dismissal | None:
        earlier = self.predecessors()
        lost = next((other.lost_upstream for other in earlier if other.lost_upstream), None)
        return judge(self, [(other, other.record) for other in earlier], lost)

    def only_needs_a_rerun(self) -> bool:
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
            self.run.engine.busy[self.run] = None

    def schedule_at(self, time: int) -> None:
        heappush(self.run.engine.timers, (time, self.run.record.id, self.index))

    def touch(self) -> None:
        """Its record has changed."""
        self.run.engine.decisions.changed[self.run].add(self)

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
        changed, group = self.run.engine.decisions.changed[self.run], self.parent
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
                unit.lost_upstream = unit
            if unit.lost_upstream and unit.parent:
                unit.parent.lost_upstream = unit.parent.lost_upstream or unit.lost_upstream
            for successor in unit.successors or ():
                successor.lost_upstream = successor.lost_upstream or unit.lost_upstream
                successor.waits -= 1
                if successor.waits:
                    continue
                if successor.record.state in ENDED:
                    cleared.append(successor)
                else:
                    successor.schedule()
