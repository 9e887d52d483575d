"""Tracing a unit's state back to the unit that an operator can act on."""

from collections.abc import Iterable, Iterator

from jobnet.client.snapshot import Snapshot
from jobnet.model.conditions import needs_only_a_rerun
from jobnet.model.nodes import Node
from jobnet.model.states import ENDED_BADLY, NOT_RUN, UNDER_WAY, State

_MOST_URGENT_FIRST = ({State.LOST}, ENDED_BADLY, UNDER_WAY, {State.PENDING})


def first_cause(snapshot: Snapshot, node: Node) -> Node:
    """The unit that explains this one's state: upstream of a skip or a wait, and inside a jobnet. It may be itself."""
    seen = {node.index}
    while (earlier := _cause(snapshot, node)) and earlier.index not in seen:
        seen.add(earlier.index)
        snapshot.read_all()
        node = earlier
    return node


def waits_for_a_rerun(snapshot: Snapshot, node: Node) -> bool:
    """`needs_only_a_rerun`, for a stored unit. What comes before the unit is read only if it was skipped."""
    record = snapshot.record(node)
    if record.state is not State.SKIPPED or not needs_only_a_rerun(record, snapshot.upstream.dismissal(node)):
        return False
    outer = node.parent
    return not outer or snapshot.record(outer).state not in NOT_RUN or waits_for_a_rerun(snapshot, outer)


def held_units(snapshot: Snapshot, unit: Node) -> Iterator[Node]:
    """The outermost units at or below this one that are pending and held, in file order."""
    record = snapshot.record(unit)
    if record.state is State.PENDING and unit.is_held(record):
        yield unit
    elif unit.kind != "job" and State.PENDING in snapshot.counts(unit):
        snapshot.read_all()
        for child in unit.expand():
            yield from held_units(snapshot, child)


def holds_that_stop(snapshot: Snapshot, group: Node) -> list[Node]:
    """The held units whose turn has come, in a group that has started and has no job under way."""
    if snapshot.record(group).state is not State.RUNNING or not UNDER_WAY.isdisjoint(snapshot.counts(group)):
        return []
    return [
        unit
        for unit in held_units(snapshot, group)
        if unit.parent and snapshot.record(unit.parent).state is State.RUNNING
        if not snapshot.upstream.first_open(unit)
    ]


def _cause(snapshot: Snapshot, node: Node) -> Node | None:
    record = snapshot.record(node)
    if record.state is State.PENDING and node.is_held(record):
        return None
    if record.state in (State.PENDING, State.SKIPPED, State.BYPASSED):
        if node.parent and snapshot.record(node.parent).state is record.state:
            return node.parent
        if record.state is State.PENDING:
            return snapshot.upstream.first_open(node)
        return _cause_of_skip(snapshot, node) if record.state is State.SKIPPED else None
    if node.kind == "job" or record.state is State.SUCCEEDED:
        return None
    if record.state is State.KILLED:
        return _first_in(snapshot, node.expand(), State.LOST)
    return _cause_within(snapshot, node)


def _cause_of_skip(snapshot: Snapshot, node: Node) -> Node | None:
    if (dismissal := snapshot.upstream.dismissal(node)) and dismissal.cause:
        return dismissal.cause
    if node.parent and snapshot.record(node.parent).state is State.KILLED:
        return node.parent
    return _first_in(snapshot, (earlier for earlier, _ in snapshot.upstream.walk(node)), State.LOST)


def _cause_within(snapshot: Snapshot, group: Node) -> Node | None:
    children, state = list(group.expand()), snapshot.record(group).state
    snapshot.read(children)
    for states in ({State.WARNING},) if state is State.WARNING else _MOST_URGENT_FIRST:
        if cause := _first_in(snapshot, children, *states):
            return cause
    return next((child for child in children if waits_for_a_rerun(snapshot, child)), None)


def _first_in(snapshot: Snapshot, nodes: Iterable[Node], *states: State) -> Node | None:
    """The first node that is in one of these states, or holds a job that is."""
    for node in nodes:
        record = snapshot.record(node)
        if record.outcome in states or any(state in states for state in record.counts or ()):
            return node
    return None
