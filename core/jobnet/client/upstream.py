"""Questions about what lies upstream of a stored unit, each answered once for all the units that share a join."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Protocol

from jobnet.model.conditions import Dismissal, find_dismissal
from jobnet.model.links import Links
from jobnet.model.nodes import Node
from jobnet.model.plan import Codes, When
from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED
from jobnet.text import listed

_MOST_READ_ONE_BY_ONE = 20

_Join = tuple[int, int]
"""A jobnet's index, and the number of one of its joins."""


class Records(Protocol):
    def read(self, nodes: Sequence[Node]) -> list[UnitRecord]: ...
    def read_all(self) -> None: ...


class Upstream:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._links: dict[int, tuple[Links, dict[int, int]]] = {}
        """By the `id` of a jobnet's step: its links, and its units' joins by their offsets."""
        self._first_open: dict[_Join, Node | None] = {}
        self._messages: dict[_Join, str] = {}
        self._dismissals: dict[tuple[_Join, When, Codes], Dismissal | None] = {}

    def walk(self, node: Node) -> Iterator[tuple[Node, UnitRecord]]:
        """The siblings that a unit comes after, directly or not, nearest first."""
        passed, line = set[_Join](), deque([node])
        while line:
            if (later := line.popleft()).after and (join := self._join(later)) not in passed:
                passed.add(join)
                if len(passed) > _MOST_READ_ONE_BY_ONE:
                    self._records.read_all()
                yield from (earlier := self._before(later))
                line += (other for other, _ in earlier)

    def first_open(self, node: Node) -> Node | None:
        """A unit upstream that has not ended, from its own `after` if there is one. Chains are too long to recurse."""
        known, stack = self._first_open, [node] if node.after else []
        while stack:
            if len(stack) > _MOST_READ_ONE_BY_ONE:
                self._records.read_all()
            if (join := self._join(stack[-1])) in known:
                stack.pop()
                continue
            earlier = self._before(stack[-1])
            direct = next((other for other, record in earlier if record.state not in ENDED), None)
            further = {} if direct else {self._join(other): other for other, _ in earlier if other.after}
            if unknown := [other for own, other in further.items() if own not in known]:
                stack += unknown
            else:
                known[join] = direct or next(filter(None, map(known.get, further)), None)
        return known[self._join(node)] if node.after else None

    def what_it_waits_for(self, node: Node) -> str:
        """In words, for a unit that has something open upstream."""
        if (join := self._join(node)) not in self._messages:
            paths = [other.path for other, record in self._before(node) if record.state not in ENDED]
            first = self.first_open(node)
            assert first
            self._messages[join] = f"Waits for {listed(paths) if paths else f'{first.path}, further upstream'}."
        return self._messages[join]

    def dismissal(self, node: Node) -> Dismissal | None:
        """Why the unit would not run, given how the units in its `after` stand now."""
        if not node.after:
            return find_dismissal(node, [], lost=None)
        if (key := (self._join(node), node.when, node.step.when_codes)) not in self._dismissals:
            self._dismissals[key] = find_dismissal(node, self._before(node), lost=None)
        return self._dismissals[key]

    def _before(self, node: Node) -> list[tuple[Node, UnitRecord]]:
        assert node.parent
        links, _ = self._links_of(node.parent)
        nodes = list(node.parent.expand(links.before[self._join(node)[1]]))
        return list(zip(nodes, self._records.read(nodes), strict=True))

    def _join(self, node: Node) -> _Join:
        assert node.parent
        return node.parent.index, self._links_of(node.parent)[1][node.step.offset]

    def _links_of(self, jobnet: Node) -> tuple[Links, dict[int, int]]:
        if id(step := jobnet.step) not in self._links:
            links = Links(step)
            self._links[id(step)] = links, {step.steps[at].offset: join for at, join in links.join_of.items()}
        return self._links[id(step)]
