"""The copies that a `for_each` over an output has made in a run, and the indexes of their units.

They take indexes past all that the run had, so no unit is ever renumbered. If the source runs again, its new list is
a new *batch*. An item that an earlier batch had keeps its index, and so its count of attempts: no attempt's id is
ever used twice. The copies of items that the last batch lacks are *former* copies, which are out of the run's tree.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cached_property

from jobnet.model.item_lists import unpack_items
from jobnet.model.records import StoredList, UnitRecord

ReadList = Callable[[StoredList], bytes]


def joined(stored: StoredList, pieces: Mapping[str, bytes]) -> bytes:
    """A packed list, from a run's pieces."""
    return b"".join(pieces.get(stored.field(number), b"") for number in range(stored.pieces))


class Copies:
    """Their lists are read only when a copy is asked for."""

    def __init__(self, group: UnitRecord, size: int, read: ReadList) -> None:
        """`size` is how many units the plan gives each copy."""
        self.count = group.copy_count
        self._batches, self._size, self._read = group.batches, size, read

    @cached_property
    def items(self) -> Sequence[str]:
        """Those of the last batch, in the order in which they were written."""
        return unpack_items(self._read(self._batches[-1].source))

    @cached_property
    def indexes(self) -> Mapping[str, int]:
        """The index of each item's copy, former ones too, lowest first."""
        indexes: dict[str, int] = {}
        for batch in self._batches:
            items = self.items if batch is self._batches[-1] else unpack_items(self._read(batch.source))
            new = [item for item in items if item not in indexes]
            indexes.update((item, batch.first_index + number * self._size) for number, item in enumerate(new))
        return indexes

    def with_former(self) -> "Copies":
        every = copy(self)
        every.indexes = self.indexes
        every.items, every.count = list(self.indexes), len(self.indexes)
        return every
