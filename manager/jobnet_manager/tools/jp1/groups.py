"""The walk down through JP1's job groups to the root jobnets, and what the groups give those."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jobnet_manager.tools.importing.entries import Problem, shown
from jobnet_manager.tools.importing.report import Report
from jobnet_manager.tools.jp1.calendars import read_calendar
from jobnet_manager.tools.jp1.rules import Setting
from jobnet_manager.tools.jp1.unit_reader import UnitReader
from jobnet_manager.tools.jp1.units import Jp1Unit

_LONGEST_PATH = 10_000  # Far past any that JP1 allows, and within what a variable may hold.


class Above(NamedTuple):
    """What the job groups above a unit give it."""

    setting: Setting
    path: str = ""
    comments: tuple[str, ...] = ()
    marked: tuple[Problem, ...] = ()


def root_jobnets(unit: Jp1Unit, source: str, above: Above, report: Report) -> Iterator[tuple[UnitReader, Above]]:
    reader = UnitReader(unit, f"{above.path}/{unit.name}"[:_LONGEST_PATH], source, {}, report.notes)
    if unit.type == "g":
        above = _inside(reader, above, report)
        for child in unit.units:
            yield from root_jobnets(child, source, above, report)
    elif unit.type in ("n", "rm") or unit.units:
        yield reader, above
    else:
        reader.mark("unit outside any jobnet", f"This {unit.kind} is in no jobnet, so it is in no file.")
        report.count(reader.problems)


def _inside(group: UnitReader, above: Above, report: Report) -> Above:
    setting = above.setting
    if calendar := read_calendar(group):
        setting = setting._replace(calendars=(*setting.calendars, calendar))
    if time := group.text("stt"):
        if found := re.fullmatch("([01]?[0-9]|2[0-3]):([0-5][0-9])", time):
            setting = setting._replace(day_start=int(found[1]) * 60 + int(found[2]))
        else:
            group.mark("bad value", f"{shown(f'stt={time}')} is not a time of day.", "stt")
    report.count(problems := group.finish())
    described = [f"{group.path}: {text}" for text in [group.entry.keys.get("description")] if text]
    comments = (*above.comments, *described, *group.unit.comments)
    return Above(setting, group.path, comments, (*above.marked, *problems[:3]))
