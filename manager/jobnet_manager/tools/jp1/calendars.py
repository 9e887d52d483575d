"""A job group's open and closed days."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from jobnet_manager.tools.importing.entries import shown
from jobnet_manager.tools.jp1.unit_reader import UnitReader

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
WEEKDAY_NUMBERS = {name[:2]: number for number, name in enumerate(WEEKDAYS)}


@dataclass
class Calendar:
    weekdays: dict[int, bool] = field(default_factory=dict)
    dates: dict[int, bool] = field(default_factory=dict)
    """Whether each named day is open, by ordinal. A date beats its weekday, and a day that neither names is open."""

    def is_open(self, ordinal: int) -> bool:
        return self.dates.get(ordinal, self.weekdays.get((ordinal - 1) % 7, True))

    def longest_closure(self, since: date) -> int:
        """The most closed days in a row. Away from the named dates, every week is like the one after them."""
        last = max([since.toordinal(), *self.dates])
        near = {day + step for day in [*self.dates, last + 8] for step in range(-7, 8)}
        longest = run = 0
        for day in sorted(day for day in near if day >= since.toordinal()):
            run = 0 if self.is_open(day) else 1 + (run if day - 1 in near else 0)
            longest = max(longest, run)
        return longest

    def only_on(self, weekdays: set[int]) -> "Calendar":
        """This calendar with all other days of the week closed."""
        own = {day: day in weekdays and self.weekdays.get(day, True) for day in range(7)}
        return Calendar(own, {day: is_open for day, is_open in self.dates.items() if (day - 1) % 7 in weekdays})

    def as_keys(self) -> dict[str, list[str]]:
        closed = [WEEKDAYS[day] for day, is_open in sorted(self.weekdays.items()) if not is_open]
        keys = {"closed": closed}
        for day, is_open in sorted(self.dates.items()):
            keys.setdefault("open" if is_open else "closed", []).append(date.fromordinal(day).isoformat())
        return keys


def read_calendar(group: UnitReader) -> Calendar | None:
    calendar, given = Calendar(), group.take("op", "cl")
    for parameter in given:
        if parameter.value in WEEKDAY_NUMBERS:
            days, day = calendar.weekdays, WEEKDAY_NUMBERS[parameter.value]
        elif named := parse_date(parameter.value):
            days, day = calendar.dates, named.toordinal()
        else:
            group.mark("calendar", f"{shown(parameter)} is neither yyyy/mm/dd nor a weekday.", parameter)
            continue
        if days.setdefault(day, parameter.key == "op") != (parameter.key == "op"):
            group.mark("calendar", f"{shown(parameter.value)} is both open and closed.", parameter)
    return calendar if given else None


def parse_date(text: str) -> date | None:
    if found := re.fullmatch(r"([0-9]{4})/([0-9]{1,2})/([0-9]{1,2})", text):
        with suppress(ValueError):
            return date(*map(int, found.groups()))
    return None
