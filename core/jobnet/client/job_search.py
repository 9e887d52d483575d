"""Finding a run's jobs by their state, without reading every unit."""

from collections.abc import Collection, Iterator
from itertools import islice

from jobnet.client.snapshot import Snapshot
from jobnet.model.nodes import Node
from jobnet.model.states import State

_READ_AT_ONCE = 500


def jobs_in(snapshot: Snapshot, unit: Node, states: Collection[State]) -> Iterator[Node]:
    """The jobs at or below a unit, in file order. A group's counts say whether to look inside it, and when to stop."""
    counts = snapshot.counts(unit)
    jobs = iter([unit]) if unit.kind == "job" else _search(snapshot, unit, states)
    return islice(jobs, sum(count for state, count in counts.items() if state in states))


def _search(snapshot: Snapshot, group: Node, states: Collection[State]) -> Iterator[Node]:
    children = group.expand()
    while some := list(islice(children, _READ_AT_ONCE)):
        for child, record in zip(some, snapshot.read(some), strict=True):
            if child.kind != "job":
                yield from jobs_in(snapshot, child, states)
            elif record.state in states:
                yield child
