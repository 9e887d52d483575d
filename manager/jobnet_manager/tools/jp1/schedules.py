"""A root jobnet's schedule rules as one `schedule`, where that fires at exactly the same times."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from math import prod
from typing import Any

from pydantic import ValidationError

from jobnet.files.problems import Problems
from jobnet.files.schedule_keys import ScheduleKeys, compile_rule
from jobnet_manager.tools.jp1.calendars import Calendar
from jobnet_manager.tools.jp1.rules import KEYS, Inexact, Rule, read_rule
from jobnet_manager.tools.jp1.unit_reader import UnitReader
from jobnet_manager.tools.jp1.units import Parameter

_MOVES = {"be": "before", "af": "after"}
_LIKELY_ZONE = "Asia/Tokyo"


def convert(jobnet: UnitReader, calendars: Sequence[Calendar], timezone: str | None, today: date) -> None:
    """`calendars` are those of the groups above it."""
    if not (given := _take(jobnet)):
        return
    try:
        if rules := [rule for keys in _by_number(given) if (rule := read_rule(keys, today))]:
            schedule = _times(rules) | {"timezone": timezone or _LIKELY_ZONE} | _closed_days(rules[0], calendars, today)
            _require_valid(schedule)
            jobnet.entry.keys["schedule"] = schedule
            if "on_closed_day" in schedule:
                jobnet.entry.comments.append("A run that is moved off a closed day keeps that day in AJSEXDATE.")
            if not timezone:
                why = "Definitions name no time zone. Check `timezone`, or import with --timezone."
                jobnet.mark("schedule without --timezone", why, given[0])
    except Inexact as error:
        jobnet.mark("schedule", f"Its schedule was left out. {error}", given[0])
        jobnet.keep_as_comment(given)


def refuse_nested(jobnet: UnitReader) -> None:
    if given := _take(jobnet):
        jobnet.mark("schedule", "It has a schedule of its own, and here runs whenever its root jobnet does.", given[0])
        jobnet.keep_as_comment(given)


def _take(jobnet: UnitReader) -> list[Parameter]:
    return sorted(jobnet.take(*KEYS), key=lambda parameter: parameter.line)


def _by_number(given: Sequence[Parameter]) -> list[dict[str, str]]:
    rules = defaultdict[int, dict[str, str]](dict)
    for key, typed, _ in given:
        numbered = re.fullmatch(r"([0-9]{1,3})\s*,\s*(.*)", typed, re.DOTALL)
        number, value = (int(numbered[1]), numbered[2]) if numbered else (1, typed)
        if rules[number].setdefault(key, value) != value:
            raise Inexact(f"Rule {number} has `{key}` twice.")
    if 0 in rules and len(rules) > 1:
        raise Inexact("It has other rules beside rule 0.")
    return list(rules.values())


def _times(rules: Sequence[Rule]) -> dict[str, Any]:
    first, rows = rules[0], list(dict.fromkeys((rule.minute, rule.hour, *rule.days) for rule in rules))
    if any((rule.shift, rule.grace_days) != (first.shift, first.grace_days) for rule in rules):
        raise Inexact("Its rules treat closed days differently.")
    if first.days.business_day and len(rows) == 1:
        return {"business_day": first.days.business_day, "at": f"{first.hour:02}:{first.minute:02}"}
    minutes, hours, days, months, weekdays, open_days = (
        list(dict.fromkeys(field)) for field in zip(*rows, strict=True)
    )
    fields = [minutes, hours, days, months, weekdays]
    # A cron line gives every combination of its fields, except that it joins days and weekdays with "or".
    if any(open_days) or prod(map(len, fields)) != len(rows) or any(len(own) > 1 and "*" in own for own in fields):
        raise Inexact("Its rules do not add up to one cron line.")
    if max(hours) > 23:
        raise Inexact("A cron line has no hours past 23, and the next morning would have another business date.")
    return {"cron": " ".join(",".join(map(str, field)) for field in fields)}


def _closed_days(rule: Rule, calendars: Sequence[Calendar], today: date) -> dict[str, Any]:
    if not rule.days.business_day and (rule.shift == "no" or not (rule.shift or calendars)):
        return {}
    if not calendars:
        raise Inexact("It needs a calendar, and none came with it. Export the job group that has one.")
    if len(calendars) > 1:
        raise Inexact("Several groups above it have calendars, and how JP1 combines them is not known.")
    keys, closure = {"calendar": calendars[0].as_keys()}, calendars[0].longest_closure(today)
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
        if compile_rule(ScheduleKeys.model_validate(schedule), 1, None, problems) and not problems.errors:
            return
    raise Inexact("It would never fire.")
