"""The `schedule` of a jobnet file, and the calendar file that it may name.

The libraries for cron lines and holidays are imported only by a file that has a schedule.
"""

import re
import time
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import Annotated, Any, Self, TypeVar
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BeforeValidator,
    GetPydanticSchema,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from jobnet.errors import InputError
from jobnet.files.fields import ClockTime, FixedText, OneOrMany, from_text
from jobnet.files.problems import Problems
from jobnet.files.sources import Sources
from jobnet.files.validation import FileModel, load_bytes
from jobnet.files.wait_keys import OnFileKeys
from jobnet.model.business_days import day_name, end_of_holidays, missing_region, public_holidays, why_closed
from jobnet.model.cron import cron_line, surprises
from jobnet.model.schedule import WEEKDAYS, WEEKEND, BusinessDays, Calendar, CatchUp, OnClosedDay, Rule
from jobnet.model.ticks import HORIZON_YEARS, ticks
from jobnet.text import quoted, suggestion

T = TypeVar("T", int, str)
_MOST_CRON_LINES = 100
_TEXT = {"type": "string"}
_WEEK = {*WEEKDAYS, WEEKEND}
_WARN_OF_END_DAYS = 3 * 365


@cache
def _zones() -> dict[str, str]:
    # `localtime` would mean one thing here and another on the manager's machine.
    return {zone.lower(): zone for zone in sorted(available_timezones() - {"localtime"})}


def _zone(text: str) -> str:
    if text.lower() not in _zones():
        regions = [zone for zone in _zones().values() if "/" in zone]  # MST is nothing like JST but in spelling.
        fix = suggestion(text, regions) or " Use a name like Asia/Tokyo, America/New_York or UTC."
        raise ValueError(f"{quoted(text)} is not a known time zone.{fix}")
    return _zones()[text.lower()]


def _holidays(text: str) -> str:
    public_holidays(text)
    return text


def _cron_lines(value: object) -> str | tuple[str, ...]:
    lines: list[Any] = value if isinstance(value, list) else [value]
    if not 1 <= len(lines) <= _MOST_CRON_LINES or not all(isinstance(line, str) for line in lines):
        raise ValueError(f'takes a line like "30 2 * * mon-fri", or a list of 1 to {_MOST_CRON_LINES} such lines.')
    try:
        return _one_or_sorted(set(map(cron_line, lines)))
    except ValueError as error:
        is_cut = len(lines) > 1 and any(len(line.split()) < 5 and "@" not in line for line in lines)
        raise ValueError(f"{error}{' In [ ], quote a line that holds a comma.' if is_cut else ''}") from None


def _business_days(value: object) -> BusinessDays:
    days = [str(day).strip() for day in (value if isinstance(value, list) and value else [value])]
    if days == ["every"]:
        return "every"
    for day in days:
        if not re.fullmatch(r"[-+]?[0-9]{1,2}", day) or not 1 <= abs(int(day)) <= 31:
            raise ValueError(
                f"must be from 1 to 31, or from -1 to -31 to count from the month's end, not {quoted(day)}. "
                "It also takes a list of those, like [1, -1], or the word every."
            )
    return _one_or_sorted(set(map(int, days)))


def _one_or_sorted(items: set[T]) -> T | tuple[T, ...]:
    return tuple(sorted(items)) if len(items) > 1 else items.pop()


def _one_day(text: str) -> str:
    if text in _WEEK:
        raise ValueError(f"takes dates. To open every {text}, leave it out of `closed`.")
    return text


def _one_or_list(item: dict[str, Any], *others: dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [item, {"type": "array", "items": item, "minItems": 1}, *others]})


_NUMBERED = _one_or_list({"type": "integer", "minimum": -31, "maximum": 31}, {"const": "every"})
Day = Annotated[str, *from_text(day_name, _TEXT)]
Zone = Annotated[str, *from_text(_zone, _TEXT)]


class CalendarFile(FileModel):
    """The days on which nothing starts."""

    holidays: Annotated[str, *from_text(_holidays, _TEXT)] = ""
    """Close the public holidays of a country (JP), of a part of one (US-NY) or of a market (NYSE)."""
    closed: OneOrMany[Day] | None = None
    """Days like sat, 2027-12-31, 12-31 for every year, or the country's weekend, which is `business_day`'s default."""
    open: OneOrMany[Annotated[Day, AfterValidator(_one_day)]] = []
    """Dates that are open after all."""

    @model_validator(mode="after")
    def _no_day_in_both(self) -> Self:
        if both := set(self.open).intersection(self.closed or ()):
            raise ValueError(f"The calendar has {min(both)} under both `closed` and `open`. Keep it in one.")
        return self


class CalendarKeys(CalendarFile):
    file: FixedText = ""
    """A file that holds the other keys, beside the jobnet's. `calendar: FILE` is short for this."""

    @model_validator(mode="after")
    def _file_stands_alone(self) -> Self:
        if self.file and self.model_fields_set != {"file"}:
            raise ValueError("has a `file` and other keys. Move them to that file.")
        return self


def _keys_or_file_schema(schema: Any, handler: Any) -> dict[str, Any]:
    return {"anyOf": [_TEXT, handler(schema)]}


CalendarOrFile = Annotated[
    CalendarKeys,
    BeforeValidator(lambda value: {"file": value} if isinstance(value, str) else value),
    GetPydanticSchema(get_pydantic_json_schema=_keys_or_file_schema),
]


class ScheduleKeys(FileModel):
    """When the jobnet starts by itself, once `jobnet deploy` or `jobnet schedule add` has stored it."""

    cron: Annotated[str | tuple[str, ...], PlainValidator(_cron_lines), _one_or_list(_TEXT)] | None = None
    """Minute, hour, day, month and weekday; or "@daily" and its kin; or a list of such lines."""
    business_day: Annotated[BusinessDays, PlainValidator(_business_days), _NUMBERED] | None = None
    """In place of `cron`: which open day of each month, where -1 is the last; or a list of them; or every."""
    at: ClockTime | None = None
    """The time for `business_day`. Hours from 24 to 47 fall on the next day, and keep the business date."""
    on_file: OnFileKeys | None = None
    """In place of `cron`: start a run for each file that arrives, with its path in JOBNET_FILE."""
    timezone: Zone
    """Such as Asia/Tokyo. A file's run is dated the day on which the file was seen there."""
    calendar: CalendarOrFile | None = None
    on_closed_day: OnClosedDay = "skip"
    """Leave a closed day's ticks out, or move them to the open day before or after."""
    catch_up: CatchUp = "latest"
    """Which of the ticks that passed while no manager was up still start a run."""

    @model_validator(mode="after")
    def _one_kind_of_rule(self) -> Self:
        if [self.cron, self.business_day, self.on_file].count(None) != 2:
            raise ValueError("takes one of `cron` and `business_day`, or else `on_file`.")
        if self.on_file and (for_ticks := sorted(self.model_fields_set - {"on_file", "timezone"})):
            raise ValueError(
                f"has `{for_ticks[0]}`, which does not go with `on_file`: each file starts a run, whenever it comes "
                "and however long it had to wait. Remove it."
            )
        if self.cron and self.at is not None:
            raise ValueError("has `at`, which goes with `business_day`. Put the time in the `cron` line.")
        if self.business_day and self.at is None:
            raise ValueError('needs a time for its `business_day`. Add one, like `at: "18:00"`.')
        return self


def compile_rule(keys: ScheduleKeys, line: int, sources: Sources | None, problems: Problems) -> Rule | None:
    """The schedule as it is stored, with its calendar read in. Without `sources`, no calendar file is read."""
    if keys.on_file:
        return Rule(keys.timezone, on_file=keys.on_file.stored())
    try:
        days = _read_calendar(keys.calendar, line, sources)
    except InputError as error:
        for problem in str(error).splitlines():
            problems.error(line, f"`calendar`: {problem}")
        return None
    for doubt in _doubts(keys, days):
        problems.warn(line, doubt)
    weekend = (WEEKEND,) if days.holidays else WEEKDAYS[5:]
    closed = weekend if days.closed is None and keys.business_day else days.closed or ()
    calendar = Calendar(days.holidays, tuple(sorted(closed)), tuple(sorted(days.open)))
    when = keys.cron or "", keys.business_day or 0, keys.at or 0
    rule = Rule(keys.timezone, *when, calendar, keys.on_closed_day, keys.catch_up)
    if not next(ticks(rule, int(time.time()) * 1000), None):
        problems.error(
            line,
            f"This schedule never fires: no open day in the next {HORIZON_YEARS} years fits {quoted(str(rule))}. "
            "Change the rule, the calendar or `on_closed_day`.",
        )
    return rule


def _doubts(keys: ScheduleKeys, days: CalendarFile) -> Iterator[str]:
    """What a valid schedule does that its writer may not expect."""
    for line in [keys.cron] if isinstance(keys.cron, str) else keys.cron or ():
        yield from surprises(line)
    if keys.business_day and days.closed and _WEEK.isdisjoint(days.closed):
        yield "Saturdays and Sundays count as business days. If they are not, add weekend to `closed`."
    if keys.cron and keys.on_closed_day != "skip" and not (days.closed or days.holidays):
        yield "`on_closed_day` moves nothing, as no day is closed. Add `calendar: {closed: [sat, sun]}`."
    if days.holidays:
        today = date.today()
        ending = end_of_holidays(days.holidays, today, _WARN_OF_END_DAYS)
        yield from filter(None, [ending, missing_region(days.holidays, today.year)])
        if _WEEK.intersection(days.closed or ()) == set(WEEKDAYS[5:]):
            yield from filter(None, [_other_weekend(days.holidays, today)])


@lru_cache(maxsize=256)
def _other_weekend(holidays: str, today: date) -> str | None:
    """Words for a calendar that closes Saturdays and Sundays in a country whose week is another."""
    written, own = Calendar(holidays, WEEKDAYS[5:]), Calendar(holidays, (WEEKEND,))
    for day in (today + timedelta(count) for count in range(365)):
        if why_closed(written, day) != why_closed(own, day):
            state = "a day off" if why_closed(own, day) else "a working day"
            return (
                f"{WEEKDAYS[day.weekday()]} {day} is {state} in {holidays}, but not in this calendar. "
                "To follow the country, write weekend in place of sat and sun."
            )
    return None


def _read_calendar(keys: CalendarKeys | None, line: int, sources: Sources | None) -> CalendarFile:
    if not keys or not keys.file:
        return keys or CalendarFile()
    if sources is None:
        raise InputError("No file can be read here. Write the calendar in the jobnet itself.")
    path = sources.locate(keys.file, line)
    days = load_bytes(CalendarFile, sources.read(path), str(path))
    if not days.model_fields_set:
        raise InputError(f"{quoted(keys.file)} is empty, so no holiday would be closed. Add `holidays` or `closed`.")
    return days
