"""The tree of a run's units, with the copies that were made as it ran. `Node(plan.root)` has none of those."""

import re
from collections.abc import Callable
from typing import NamedTuple

from jobnet.model.copies import Copies, ReadList, joined
from jobnet.model.item_lists import unpack_items
from jobnet.model.nodes import Node
from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord, StoredList, UnitRecord
from jobnet.model.resolution import NOT_YET_KNOWN
from jobnet.model.states import State


def run_tree(plan: Plan, record_of: Callable[[Node], UnitRecord], read_list: ReadList) -> Node:
    """The root of a stored run. Records and lists are read as the tree is walked, and only those of its `for_each`s."""
    return Node(plan.root, find_copies=lambda group: Copies(record_of(group), group.step.size, read_list))


class StoredRun(NamedTuple):
    """All of a run that the engine needs to go on with it."""

    record: RunRecord
    plan: Plan
    units: dict[int, UnitRecord]
    pieces: dict[str, bytes] = {}
    """Of its lists, by `StoredList.field`."""

    @property
    def root(self) -> Node:
        return run_tree(self.plan, self.record_of, self.read_list)

    def read_list(self, stored: StoredList) -> bytes:
        return joined(stored, self.pieces)

    def record_of(self, node: Node) -> UnitRecord:
        return self.units.get(node.index) or UnitRecord()


def lists_written(job: Node, record: UnitRecord, read_list: ReadList) -> dict[str, list[str]]:
    """The items of each list of a job that ran and ended well. One that was refused is left out."""
    if not job.step.lists or job.lacks_copies or record.marked or record.state not in (State.SUCCEEDED, State.WARNING):
        return {}
    lists: dict[str, list[str]] = {name: [] for name in job.step.lists}
    for stored in record.lists:
        try:
            lists[stored.output] = unpack_items(read_list(stored))
        except ValueError:
            del lists[stored.output]
    return lists


def sample_tree(plan: Plan) -> Node:
    """For checks before a run: each `for_each` over an output has one copy, whose item is `NOT_YET_KNOWN`."""
    made: dict[str, Copies] = {}
    next_index = plan.root.size

    def one_copy(group: Node) -> Copies:
        nonlocal next_index
        if group.path not in made:
            copies = made[group.path] = Copies(UnitRecord(copy_count=1), group.step.size, lambda _: b"")
            copies.items, copies.indexes = [NOT_YET_KNOWN], {NOT_YET_KNOWN: next_index}
            next_index += group.step.size
        return made[group.path]

    return Node(plan.root, find_copies=one_copy)


def sample_of(plan: Plan, path: str) -> Node:
    """A node with the same step as the unit that a run of the plan has at this path."""
    node = sample_tree(plan)
    for name in re.sub(r"\[[^]]*]", "/", path).split("/") if path else ():
        node = node.locate(name) if name else next(node.expand())
    return node
