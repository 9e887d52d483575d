"""Checks on the clock times in `not_before` and `deadline`, which need the jobnet's zone and schedule."""

from jobnet.files.document import FileMapping
from jobnet.files.problems import Problems
from jobnet.files.references import all_units
from jobnet.model.plan import Step
from jobnet.model.schedule import Rule
from jobnet.model.ticks import earliest_minute
from jobnet.model.times import format_clock_time

_DAY_MINUTES = 24 * 60


def check_clock_times(root: Step, data: FileMapping, timezone: str, rule: Rule | None, problems: Problems) -> None:
    """Refuse a time with no zone, and warn of one that was probably meant for the morning after."""
    start = _first_start(rule, timezone)
    for step, keys in all_units(root, data):
        earliest, event = start, "the schedule starts the run"
        for key, minute in (("not_before", step.not_before_minute), ("deadline", step.deadline_minute)):
            if minute is None:
                continue
            said = f"`{key}` is {format_clock_time(minute)}"
            if not timezone:
                fix = "Add `timezone` to the root, such as Asia/Tokyo."
                problems.error(keys.line_of(key), f"{said}, but in no time zone. {fix}")
            elif minute < earliest:
                later = format_clock_time(minute % _DAY_MINUTES + _DAY_MINUTES)
                problems.warn(
                    keys.line_of(key),
                    f"{said} of the business date, which has passed when {event} at {format_clock_time(earliest)}."
                    + (f' For the day after, write "{later}".' if minute < _DAY_MINUTES else ""),
                )
            else:
                earliest, event = minute, "`not_before` lets the unit start"


def _first_start(rule: Rule | None, timezone: str) -> int:
    return earliest_minute(rule) if rule and rule.timezone == timezone else 0
