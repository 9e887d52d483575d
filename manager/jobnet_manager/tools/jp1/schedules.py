"""A root jobnet's schedule rules as one `schedule`, where that fires at exactly the same times."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from math import prod
from typing import Any, NamedTuple

from pydantic import ValidationError

from jobnet.files.problems import Problems
from jobnet.files.schedule_keys import ScheduleKeys, compile_rule
from jobnet.model.times import format_clock_time
from jobnet_manager.tools.jp1.calendars import WEEKDAYS, Calendar
from jobnet_manager.tools.jp1.rule_keys import RuleKeys
from jobnet_manager.tools.jp1.rules import DAY_MINUTES, EVERY_DAY, Inexact, Rule, Setting, read_rules
from jobnet_manager.tools.jp1.unit_reader import UnitReader

_MOVES = {"be": "before", "af": "after"}
_LIKELY_ZONE = "Asia/Tokyo"
_PAST_MIDNIGHT = (
    "A start past 24:00 keeps the date of the day before, as on JP1's 48-hour schedule. "
    "If yours is a 24-hour one, check each use of AJSEXDATE."
)
_ON_DEMAND = "A run that is submitted before {}, its group's `stt`, needs --date to have the day before, as in JP1."


class Timetable(NamedTuple):
    """When a jobnet's root starts. It has no rules if it starts on demand, or if its schedule was left out."""

    setting: Setting
    rules: dict[int, Rule]
    """The root's, under the numbers by which the jobnet knows them."""
    is_moved: bool = False
    """Whether some runs leave a closed day. They keep its date here, and in JP1 take the new one."""
    is_root: bool = True

    @property
    def has_one_run_a_date(self) -> bool:
        return len({rule.start for rule in self.rules.values()}) <= 1 and not self.is_moved


def convert(root: UnitReader, given: RuleKeys, setting: Setting) -> Timetable:
    try:
        if not (rules := read_rules(given.by_number(), setting)):
            if setting.day_start:
                root.assume(_ON_DEMAND.format(format_clock_time(setting.day_start)))
            return Timetable(setting, {})
        schedule = _schedule([*rules.values()], setting)
    except Inexact as error:
        given.leave_out(f"Its schedule was left out. {error}")
        return Timetable(setting, {})
    write_schedule(root, schedule, setting)
    if is_moved := "on_closed_day" in schedule and any(rule.days != EVERY_DAY for rule in rules.values()):
        root.entry.comments.append("A run that is moved off a closed day keeps that day in AJSEXDATE.")
    if any(rule.has_date_in_doubt(setting) for rule in rules.values()):
        root.assume(_PAST_MIDNIGHT)
    return Timetable(setting, rules, is_moved)


def write_schedule(root: UnitReader, keys: dict[str, Any], setting: Setting) -> None:
    root.entry.keys["schedule"] = keys | {"timezone": setting.timezone or _LIKELY_ZONE}
    if not setting.timezone:
        why = "Definitions name no time zone. Check `timezone`, or import with --timezone."
        root.mark("schedule without --timezone", why, "sd")


def _schedule(rules: Sequence[Rule], setting: Setting) -> dict[str, Any]:
    first = rules[0]
    if any((rule.shift, rule.grace_days) != (first.shift, first.grace_days) for rule in rules):
        raise Inexact("Its rules treat closed days differently.")
    closed = _closed_days(first, setting)
    if any(rule.days.business_day for rule in rules):
        schedule = _open_days(rules) | closed
    elif any(rule.start >= DAY_MINUTES for rule in rules):
        schedule = _past_midnight(rules, closed)
    else:
        schedule = {"cron": _cron_lines(rules)} | closed
    if calendar := schedule.get("calendar"):
        schedule["calendar"] = calendar.as_keys()
    _require_valid(schedule)
    return schedule


def _open_days(rules: Sequence[Rule]) -> dict[str, Any]:
    days = list(dict.fromkeys(rule.days.business_day for rule in rules))
    if not all(days) or len({rule.start for rule in rules}) > 1:
        raise Inexact("A `schedule` that counts open days has one time, and no other kind of day.")
    return {"business_day": days if len(days) > 1 else days[0], "at": format_clock_time(rules[0].start)}


def _past_midnight(rules: Sequence[Rule], closed: dict[str, Any]) -> dict[str, Any]:
    """Only `business_day` has such times, so the calendar must close every day that the rules do not name."""
    weekdays = {rule.days.weekday for rule in rules}
    if (
        len({rule.start for rule in rules}) > 1
        or any(rule.days._replace(weekday="*") != EVERY_DAY for rule in rules)
        or not weekdays <= {"*", *WEEKDAYS}
        or ("on_closed_day" in closed and "*" not in weekdays)
    ):
        raise Inexact("Hours past 23 come over only as one time, on open days or on weekdays that are never moved.")
    calendar: Calendar = closed.get("calendar", Calendar())
    calendar = calendar if "*" in weekdays else calendar.only_on({*map(WEEKDAYS.index, weekdays)})
    return {"business_day": "every", "at": format_clock_time(rules[0].start), "calendar": calendar}


def _cron_lines(rules: Sequence[Rule]) -> str | list[str]:
    """Rules with one time must make one line: where two lines met they would fire once, and JP1 may run twice."""
    with suppress(Inexact):
        return _cron_line(rules)
    by_start = defaultdict[int, list[Rule]](list)
    for rule in rules:
        by_start[rule.start].append(rule)
    return [_cron_line(by_start[start]) for start in sorted(by_start)]


def _cron_line(rules: Collection[Rule]) -> str:
    rows = list(dict.fromkeys((rule.start % 60, rule.start // 60, *rule.days[:3]) for rule in rules))
    fields = [list(dict.fromkeys(field)) for field in zip(*rows, strict=True)]
    # A cron line gives every combination of its fields, except that it joins days and weekdays with "or".
    if prod(map(len, fields)) != len(rows) or any(len(own) > 1 and "*" in own for own in fields):
        raise Inexact("Its rules for one time of day do not add up to one cron line.")
    return " ".join(",".join(map(str, field)) for field in fields)


def _closed_days(rule: Rule, setting: Setting) -> dict[str, Any]:
    calendars = setting.calendars
    if not rule.days.business_day and (rule.shift == "no" or not (rule.shift or calendars)):
        return {}
    if not calendars:
        raise Inexact("It needs a calendar, and none came with it. Export the job group that has one.")
    if len(calendars) > 1:
        raise Inexact("Several groups above it have calendars, and how JP1 combines them is not known.")
    keys, closure = {"calendar": calendars[0]}, calendars[0].longest_closure(setting.today)
    if rule.days.business_day or rule.shift == "ca" or not closure:
        return keys
    if not rule.shift:
        raise Inexact("It has no `sh`, and what JP1 then does on a closed day is not known.")
    if closure > rule.grace_days:
        raise Inexact(f"JP1 moves a run by at most {rule.grace_days} days (`shd`), and {closure} in a row are closed.")
    return keys | {"on_closed_day": _MOVES[rule.shift]}


def _require_valid(schedule: dict[str, Any]) -> None:
    problems = Problems("")
    with suppress(ValidationError):
        keys = ScheduleKeys.model_validate(schedule | {"timezone": "UTC"})
        if compile_rule(keys, 1, None, problems) and not problems.errors:
            return
    raise Inexact("It would never fire, or has more times than a `schedule` takes.")
