"""The walk from a root jobnet down to its jobs, which makes the tree of entries for its file."""

from collections.abc import Iterable
from typing import NamedTuple

from jobnet.model.jp1 import NOT_SET
from jobnet_manager.tools.importing.entries import Entry
from jobnet_manager.tools.importing.literals import keep_dollars
from jobnet_manager.tools.importing.report import Report
from jobnet_manager.tools.jp1 import commands, jobs, judgments, nested_rules, relations, waits
from jobnet_manager.tools.jp1.relations import Sibling
from jobnet_manager.tools.jp1.roots import Root
from jobnet_manager.tools.jp1.schedules import Timetable
from jobnet_manager.tools.jp1.unit_reader import UnitReader


class _Around(NamedTuple):
    """What a jobnet gives the units inside it."""

    timetable: Timetable
    has_agent: bool
    """Whether it, or a jobnet above it, names an exec agent."""


class TreeBuilder:
    def __init__(self, root: Root, roots: waits.Roots, report: Report) -> None:
        self._root, self._roots, self._report = root, roots, report

    def build(self) -> Entry:
        root = self._root.reader
        around = _Around(self._root.timetable, root.has("ex"))
        taken = {unit.name for unit in root.unit.units}
        first = gate = waits.conditions_of(root, self._roots, taken)
        if condition := self._root.condition:
            self._fill(condition, around)
            self._report.count(condition.finish())
            condition.entry.name = relations.spare_name("start-condition", taken)
            waits.put_before([condition.entry], first)
            first, gate, root.passed = [*first, condition.entry], [condition.entry], condition.written
        self._fill(root, around, taken)
        waits.put_before([entry for entry in root.entry.jobs if not entry.keys.keys() & {"after", "when"}], gate)
        root.entry.jobs[:0] = first
        if root.unit.type != "n":
            jobs.give_up_on(root)
        if root.macros:
            root.entry.keys["vars"] = dict.fromkeys(sorted(root.macros), NOT_SET)
            root.entry.comments.append(f"Each run needs --set NAME=value for the `vars` that are {NOT_SET}.")
        keep_dollars(root.entry)
        self._report.count(root.finish())
        return root.entry

    def _fill(self, jobnet: UnitReader, around: _Around, reserved: Iterable[str] = ()) -> None:
        left_out = jobnet.unit.start_condition if jobnet is self._root.reader else None
        siblings = relations.in_order(jobnet, [unit for unit in jobnet.unit.units if unit is not left_out])
        taken = {sibling.name for sibling in siblings}.union(reserved)
        for sibling in siblings:
            unit = sibling.reader
            if self._convert(sibling, around):
                relations.link(sibling)
                jobnet.entry.jobs += self._wait_conditions(unit, taken)
                self._report.count(unit.finish())
                jobnet.entry.jobs.append(unit.entry)
            relations.pass_on_macros(sibling)
            jobnet.written |= unit.written
        if not jobnet.entry.jobs:
            jobnet.mark("empty jobnet", "It holds no units, and a jobnet here needs one.")
            jobnet.entry.jobs.append(Entry("nothing", {"command": commands.PLACEHOLDER}))

    def _convert(self, sibling: Sibling, around: _Around) -> bool:
        """Returns whether the sibling stays a unit of its own."""
        unit = sibling.reader
        if unit.unit.type == "n" or unit.unit.units:
            jobs.copy_jobnet_keys(unit)
            timetable = nested_rules.convert(unit, around.timetable)
            self._fill(unit, _Around(timetable, around.has_agent or unit.has("ex")))
            if unit.unit.type != "n":
                jobs.give_up_on(unit)
        elif unit.unit.type == "jdj":
            return judgments.convert(sibling, around.has_agent)
        elif unit.unit.type == "nc":
            waits.convert_connector(sibling, self._root.awaitable, self._roots)
        else:
            jobs.convert(unit)
        return True

    def _wait_conditions(self, unit: UnitReader, taken: set[str]) -> list[Entry]:
        """Each follows what the unit does, so that it is skipped with it. A `when` needs its `after` to itself."""
        keys = unit.entry.keys
        if "when" in keys or not unit.has("eun"):
            return []
        entries = waits.conditions_of(unit, self._roots, taken)
        for entry in entries if "after" in keys else ():
            entry.keys["after"] = keys["after"]
        waits.put_before([unit.entry], entries)
        return entries
