"""The times at which JP1 calls a jobnet delayed, as its `deadline`."""

import re
from collections.abc import Mapping

from jobnet.model.times import format_clock_time
from jobnet_manager.tools.importing.entries import shown
from jobnet_manager.tools.jp1.rule_keys import RuleKeys
from jobnet_manager.tools.jp1.rules import Inexact, Rule, clock_minute, within_two_days
from jobnet_manager.tools.jp1.schedules import Timetable
from jobnet_manager.tools.jp1.unit_reader import UnitReader


def convert(jobnet: UnitReader, given: RuleKeys, timetable: Timetable, from_root: str = "MC") -> None:
    """`from_root` has the letters that, on this jobnet, count minutes from the root's start."""
    if given.is_left_out:
        return
    rules = given.in_force()
    for start in dict.fromkeys(keys["sy"] for keys in rules.values() if "sy" in keys):
        fix = "Give its first job one, if that will do."
        jobnet.mark("delay", f"{shown(f'sy={start}')} watches its start, and a `deadline` only an end. {fix}", "sy")
    if ends := [keys["ey"] for keys in rules.values() if "ey" in keys]:
        try:
            if "deadline" in jobnet.entry.keys:
                raise Inexact("A unit has one `deadline`, and `fd` took it.")
            jobnet.entry.keys["deadline"] = _deadline(rules, timetable, from_root)
        except Inexact as error:
            jobnet.mark("delay", f"{shown(f'ey={ends[0]}')} was left out. {error}", "ey")


def _deadline(rules: Mapping[int, Mapping[str, str]], timetable: Timetable, from_root: str) -> str:
    if rules.keys() != timetable.rules.keys() or timetable.is_moved:
        raise Inexact("A clock time needs a schedule whose runs stay on their dates.")
    minutes = {
        _minute(keys["ey"], timetable.rules[number], timetable, from_root) if "ey" in keys else None
        for number, keys in rules.items()
    }
    if (minute := minutes.pop()) is None or minutes:
        raise Inexact("A unit has one `deadline`, and its rules differ.")
    return format_clock_time(minute)


def _minute(text: str, root: Rule, timetable: Timetable, from_root: str) -> int:
    if not (relative := re.fullmatch("([MUC])([0-9]{1,4})", text)):
        minute = clock_minute("ey", text, timetable.setting.day_start)
        if minute < root.start:
            raise Inexact("It comes before the start, and whether JP1 then means the day after is not known.")
        return minute
    if relative[1] not in from_root:
        raise Inexact("The start that it counts from is not known.")
    return within_two_days(root.start + int(relative[2]))
