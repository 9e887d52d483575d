"""The walk from JP1's job groups down to its jobs, which makes a tree of entries for each root jobnet."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from jobnet.model.jp1 import NOT_SET
from jobnet_manager.tools.importing.entries import Entry, Problem, shown
from jobnet_manager.tools.importing.literals import keep_dollars, literal
from jobnet_manager.tools.importing.naming import Names
from jobnet_manager.tools.importing.report import Report
from jobnet_manager.tools.jp1 import commands, jobs, judgments, relations, schedules
from jobnet_manager.tools.jp1.calendars import Calendar, read_calendar
from jobnet_manager.tools.jp1.unit_reader import UnitReader
from jobnet_manager.tools.jp1.units import Jp1Unit

_LONGEST_PATH = 10_000  # Far past any that JP1 allows, and within what a variable may hold.


class _Above(NamedTuple):
    """What the job groups above a unit give it."""

    path: str = ""
    comments: tuple[str, ...] = ()
    calendars: tuple[Calendar, ...] = ()
    marked: tuple[Problem, ...] = ()


@dataclass
class Import:
    timezone: str | None
    today: date
    report: Report
    _names: Names = field(default_factory=Names)
    _first_seen: dict[str, str] = field(default_factory=dict)

    def jobnets(self, units: Iterable[Jp1Unit], source: str) -> Iterator[tuple[str, Entry]]:
        """Each root jobnet among these units: its full name in JP1, and what goes in its file."""
        for unit in units:
            self.report.units += sum(1 for _ in unit.walk())
            yield from self._descend(unit, source, _Above())

    def _descend(self, unit: Jp1Unit, source: str, above: _Above) -> Iterator[tuple[str, Entry]]:
        reader = UnitReader(unit, f"{above.path}/{unit.name}"[:_LONGEST_PATH], source, {})
        if unit.type == "g":
            above = self._group(reader, above)
            for child in unit.units:
                yield from self._descend(child, source, above)
        elif unit.type in ("n", "rm") or unit.units:
            self._root(reader, above)
            yield reader.path, reader.entry
        else:
            reader.mark("unit outside any jobnet", f"This {unit.kind} is in no jobnet, so it is in no file.")
            self.report.count(reader.problems)

    def _group(self, group: UnitReader, above: _Above) -> _Above:
        calendar = read_calendar(group)
        self.report.count(problems := group.finish())
        described = [f"{group.path}: {text}" for text in [group.entry.keys.get("description")] if text]
        return _Above(
            group.path,
            (*above.comments, *described, *group.unit.comments),
            (*above.calendars, calendar) if calendar else above.calendars,
            (*above.marked, *problems[:3]),
        )

    def _root(self, root: UnitReader, above: _Above) -> None:
        keys, location = root.entry.keys, f"{root.source}:{root.unit.line}"
        root.entry.name = keys["name"] = self._names.new(root.path[1:].replace("/", "."))
        root.entry.comments[:0] = [f"Imported from the JP1/AJS3 jobnet {root.path} ({location}).", *above.comments]
        if root.path in self._first_seen:
            root.mark("name", f"A jobnet of this name is also at {self._first_seen[root.path]}. Keep one.")
        self._first_seen.setdefault(root.path, location)
        for problem in above.marked:
            root.mark("setting of its job group", f"In its group {shown(problem.unit)}: {problem.message}")
        if root.unit.is_recovery:
            root.mark("recovery", "A root jobnet has no predecessor to recover.")
        if root.choice("ha", ("y", "n"), "n") == "y":
            root.mark("hold", "A root jobnet cannot be held. Put `hold: true` on its first units.", "ha")
        root.choice("ms", ("sch", "mlt"), "sch")
        keys["overlap"] = "allow" if root.choice("mp", ("y", "n"), "n") == "y" else "queue"
        jobs.copy_minutes(root, "fd", "deadline")
        jobs.copy_exec_agent(root)
        schedules.convert(root, above.calendars, self.timezone, self.today)
        self._fill(root, root.has("ex"))
        if root.unit.type != "n":
            jobs.give_up_on(root)
        keys["shell"] = "sh"  # JP1 goes on after a line that fails.
        keys["env"] = {"AJSNETNAME": literal(root.path)}
        if root.macros:
            keys["vars"] = dict.fromkeys(sorted(root.macros), NOT_SET)
            root.entry.comments.append(f"Each run needs --set NAME=value for the `vars` that are {NOT_SET}.")
        keep_dollars(root.entry)
        self.report.count(root.finish())

    def _fill(self, jobnet: UnitReader, has_agent: bool) -> None:
        for sibling in relations.in_order(jobnet):
            unit = sibling.reader
            if unit.unit.type == "jdj" and not unit.unit.units:
                if not judgments.convert(sibling, has_agent):
                    continue
            else:
                self._nested(unit, has_agent)
            relations.link(sibling)
            self.report.count(unit.finish())
            jobnet.entry.jobs.append(unit.entry)
        if not jobnet.entry.jobs:
            jobnet.mark("empty jobnet", "It holds no units, and a jobnet here needs one.")
            jobnet.entry.jobs.append(Entry("nothing", {"command": commands.PLACEHOLDER}))

    def _nested(self, unit: UnitReader, has_agent: bool) -> None:
        if unit.unit.type != "n" and not unit.unit.units:
            jobs.convert(unit)
            return
        jobs.copy_exec_agent(unit)
        jobs.copy_hold(unit)
        schedules.refuse_nested(unit)
        self._fill(unit, has_agent or unit.has("ex"))
        if unit.unit.type != "n":
            jobs.give_up_on(unit)
