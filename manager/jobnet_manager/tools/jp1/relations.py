"""The order among a jobnet's units, from its `ar` lines."""

import re
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import chain, count

from jobnet.files.fields import unit_name
from jobnet_manager.tools.importing.entries import shown
from jobnet_manager.tools.jp1.unit_reader import UnitReader
from jobnet_manager.tools.jp1.units import Jp1Unit

_RELATION = re.compile(r"\(\s*f\s*=([^,]*),\s*t\s*=([^,]*)(?:,\s*(seq|con)\s*)?\)")


@dataclass(eq=False, slots=True)
class Sibling:
    """A unit with its relations to the others in its jobnet. The dicts serve as ordered sets."""

    reader: UnitReader
    position: int
    after: "dict[Sibling, None]" = field(default_factory=dict)
    successors: "dict[Sibling, None]" = field(default_factory=dict)
    dependents: "dict[Sibling, None]" = field(default_factory=dict)
    """The successors that `con` ties to it."""

    @property
    def name(self) -> str:
        return self.reader.entry.name


def in_order(jobnet: UnitReader, units: list[Jp1Unit]) -> list[Sibling]:
    """The jobnet's units, each behind its predecessors, so that the file reads in the order that it runs."""
    siblings = [Sibling(jobnet.child(unit), position) for position, unit in enumerate(units)]
    by_name = _name(siblings)
    for parameter in jobnet.take("ar"):
        found = _RELATION.fullmatch(parameter.value)
        first, then = (by_name.get(found[part].strip()) if found else None for part in (1, 2))
        if not (found and first and then):
            jobnet.mark("relation", f"{shown(parameter)} does not join two of its units.", parameter)
            continue
        then.after[first] = first.successors[then] = None
        if found[3] == "con":
            first.dependents[then] = None
            if first.reader.unit.type != "jdj":
                then.reader.mark("relation", f"{shown(parameter)} does not start at a judgment job.", parameter)
    return _sorted(siblings)


def link(sibling: Sibling) -> None:
    """Write the unit's `after`, and for a recovery unit its `when`."""
    unit, names = sibling.reader, [earlier.name for earlier in sibling.after]
    if names:
        unit.entry.keys["after"] = names[0] if len(names) == 1 else names
    if unit.unit.is_recovery:
        unit.entry.keys["when"] = "failed"
        if len(names) > 1:
            unit.mark("recovery", "It has several predecessors, and how many must fail in JP1 is not known.")
        elif any(earlier.reader.unit.is_recovery for earlier in sibling.after):
            unit.mark("recovery", "It follows another recovery unit, and when JP1 runs it is not known.")


def pass_on_macros(sibling: Sibling) -> None:
    """Tell its successors which macro variables are set by then. A unit that failed has set none."""
    unit = sibling.reader
    for successor in sibling.successors if unit.passed or unit.written else ():
        successor.reader.passed |= unit.passed if successor.reader.unit.is_recovery else unit.passed | unit.written


def spare_name(wanted: str, taken: set[str]) -> str:
    """A name for a unit that JP1 does not have. It is added to `taken`, the names beside it."""
    numbered = (f"{wanted}-{number}" for number in count(2))
    taken.add(name := next(name for name in chain([wanted], numbered) if name not in taken))
    return name


def _name(siblings: list[Sibling]) -> dict[str, Sibling]:
    """Gives a new name to each unit whose own cannot stand in a file. Returns the units by their names in JP1."""
    by_name = {sibling.name: sibling for sibling in reversed(siblings)}
    spare_names = (name for number in count(1) if (name := f"unit-{number}") not in by_name)
    for sibling in siblings:
        try:
            if by_name[unit_name(sibling.name)] is not sibling:
                raise ValueError("Another unit beside it has the same name.")
        except ValueError as error:
            sibling.reader.mark("name", f"It was renamed from {shown(sibling.name)}. {error}")
            sibling.reader.entry.name = next(spare_names)
    return by_name


def _sorted(siblings: list[Sibling]) -> list[Sibling]:
    waits = [len(sibling.after) for sibling in siblings]
    ready = [position for position, waiting in enumerate(waits) if not waiting]
    ordered: dict[Sibling, None] = {}
    left = (sibling for sibling in siblings if sibling not in ordered)
    while len(ordered) < len(siblings):
        sibling = siblings[heappop(ready)] if ready else _cut_loose(next(left), ordered)
        ordered[sibling] = None
        for successor in sibling.successors:
            waits[successor.position] -= 1
            if not waits[successor.position]:
                heappush(ready, successor.position)
    return list(ordered)


def _cut_loose(sibling: Sibling, ordered: dict[Sibling, None]) -> Sibling:
    for earlier in [earlier for earlier in sibling.after if earlier not in ordered]:
        sibling.reader.mark("relation", f"It also follows {shown(earlier.name)}, but the relations form a cycle.")
        del sibling.after[earlier], earlier.successors[sibling]
        earlier.dependents.pop(sibling, None)
    return sibling
