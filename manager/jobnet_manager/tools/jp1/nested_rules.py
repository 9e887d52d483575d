"""A nested jobnet's own schedule rules. They come over if they leave out no day on which its parent runs."""

from collections.abc import Mapping

from jobnet.model.times import format_clock_time
from jobnet_manager.tools.importing.entries import shown
from jobnet_manager.tools.jp1 import delays
from jobnet_manager.tools.jp1.rule_keys import RuleKeys
from jobnet_manager.tools.jp1.rules import AT_DAY_START, Inexact, Rule, read_rules
from jobnet_manager.tools.jp1.schedules import Timetable
from jobnet_manager.tools.jp1.unit_reader import UnitReader


def convert(jobnet: UnitReader, parent: Timetable) -> Timetable:
    given, unchanged = RuleKeys(jobnet), parent._replace(is_root=False)
    if not given.parameters:
        return unchanged
    is_own = jobnet.choice("de", ("y", "n"), "y") == "n"
    try:
        numbered = given.by_number()
        rules = read_rules(numbered, parent.setting)
        if not rules and (is_own or not given.in_force()):
            raise Inexact("They start it on no day, or only when it is registered.")
        linked = _linked(rules, numbered, parent) if rules else {}
        not_before = _not_before(rules, numbered, linked, parent)
        if not is_own and (not_before or jobnet.has("ey")):
            raise Inexact("Without `de=n`, whether JP1 uses their times is not known.")
    except Inexact as error:
        given.leave_out(f"Its own schedule rules were left out, so it runs whenever its parent does. {error}")
        return unchanged._replace(rules={})
    if not_before:
        jobnet.entry.keys["not_before"] = format_clock_time(not_before)
    if is_own and any(_is_across_midnight(rules[number], outer, parent) for number, outer in linked.items()):
        why = "Only one of it and its root starts past 24:00. On JP1's 24-hour schedule that is early on the same date."
        jobnet.mark("schedule", f"{why} If yours is one, check `not_before`.", "st")
    timetable = unchanged._replace(rules=linked) if rules else unchanged
    delays.convert(jobnet, given, timetable, from_root="MU" if parent.is_root else "M")
    return timetable


def _linked(rules: Mapping[int, Rule], keys: Mapping[int, Mapping[str, str]], parent: Timetable) -> dict[int, Rule]:
    """For each of the jobnet's rules, the parent's that it goes with."""
    if not parent.rules:
        raise Inexact("No schedule came over above it.")
    links = {number: keys[number].get("ln", str(number)) for number in rules}
    if sorted(links.values()) != sorted(map(str, parent.rules)):
        raise Inexact("They are not linked one to one with its parent's.")
    linked = {number: parent.rules[int(link)] for number, link in links.items()}
    if not all(rules[number].covers(outer, bool(parent.setting.calendars)) for number, outer in linked.items()):
        raise Inexact("They may leave out some of its parent's days.")
    return linked


def _is_across_midnight(own: Rule, outer: Rule, parent: Timetable) -> bool:
    """A start at 00:00 holds nothing back on either of JP1's schedules."""
    return own.start != 0 and own.has_date_in_doubt(parent.setting) != outer.has_date_in_doubt(parent.setting)


def _not_before(
    rules: Mapping[int, Rule], keys: Mapping[int, Mapping[str, str]], linked: Mapping[int, Rule], parent: Timetable
) -> int:
    """The minute until which the jobnet is held back, or 0. `+00:00` holds nothing back, whatever it counts from."""
    starts = set()
    for number, rule in rules.items():
        time = keys[number].get("st", AT_DAY_START)
        if time.startswith("+") and rule.start != parent.setting.day_start:
            raise Inexact(f"What {shown(f'st={time}')} counts from in a nested jobnet is not known.")
        starts.add(rule.start)
    if all(rule.start <= linked[number].start for number, rule in rules.items()):
        return 0
    if len(starts) > 1 or parent.is_moved:
        raise Inexact("`not_before` is one time, on the date that the root's rule named.")
    return starts.pop()
