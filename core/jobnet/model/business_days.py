"""Which days a calendar has open."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import date
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from jobnet.model.schedule import WEEKDAYS, Calendar
from jobnet.text import quoted

if TYPE_CHECKING:
    from holidays import HolidayBase


def day_name(text: str) -> str:
    """A day of the week, of every year or of one year, as a `Calendar` spells it."""
    for weekday in WEEKDAYS:
        if text.capitalize() in (weekday, weekday[:3]):
            return weekday
    if found := re.fullmatch(r"(?:([0-9]{4})[-/])?([0-9]{1,2})[-/]([0-9]{1,2})", text):
        with suppress(ValueError):
            day = date(int(found[1] or 2000), int(found[2]), int(found[3])).isoformat()
            if found[1] or (len(text) == 5 and "/" not in text):  # 1/2 is February in half of the world.
                return day if found[1] else day[5:]
    raise ValueError(f"{quoted(text)} is not a day. Write it like sat, 2027-12-31, or 12-31 for every year.")


@cache
def public_holidays(code: str) -> "HolidayBase":
    """The holidays of a country (`JP`), of a part of one (`US-NY`), or of a market (`NYSE`)."""
    import holidays

    place, _, part = code.partition("-")
    place, part = place.upper(), part.upper() if len(part) <= 3 else part
    is_country = place in holidays.list_supported_countries()
    if not is_country and place not in holidays.list_supported_financial():
        raise ValueError(f"{quoted(code)} is not a known country or market. Use a code like JP, US, DE-BY or NYSE.")
    find = holidays.country_holidays if is_country else holidays.financial_holidays
    try:
        return find(place, subdiv=part or None, language="en_US")
    except NotImplementedError:
        parts = ", ".join(find(place).subdivisions) or "none"
        raise ValueError(f"{place} has no part {quoted(part)}. It has {parts}.") from None


def why_closed(calendar: Calendar, day: date) -> str | None:
    """None if the day is open."""
    return _month(calendar, day.year, day.month)[day.day - 1]


def is_business_day(calendar: Calendar, day: date, number: int) -> bool:
    """Whether the day is that open day of its month: 1 is the first, and -1 the last."""
    month = _month(calendar, day.year, day.month)
    so_far = month[: day.day] if number > 0 else month[day.day - 1 :]
    return month[day.day - 1] is None and so_far.count(None) == abs(number)


@lru_cache(maxsize=4096)
def _month(calendar: Calendar, year: int, month: int) -> tuple[str | None, ...]:
    closed, opened = set(calendar.closed), set(calendar.open)
    holidays = public_holidays(calendar.holidays) if calendar.holidays else dict[date, str]()

    def why(day: date) -> str | None:
        """The narrowest entry decides: a date, then a day of every year, then a holiday, then a day of the week."""
        for name in (day.isoformat(), day.isoformat()[5:]):
            if name in opened or name in closed:
                return None if name in opened else "closed in the calendar"
        weekday = WEEKDAYS[day.weekday()]
        return holidays.get(day) or (f"a {weekday}" if weekday in closed else None)

    return tuple(why(date(year, month, day + 1)) for day in range(monthrange(year, month)[1]))
