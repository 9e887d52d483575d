"""Durations and instants. Stored times are whole milliseconds, on the broker's clock."""

import re
from datetime import UTC, datetime

from jobnet.text import quoted

_UNIT_MS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000}
_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,12})?) ?([dhms]) ?")
LONGEST_MS = 3650 * _UNIT_MS["d"]


def parse_duration(text: str) -> int:
    """The milliseconds in `90s`, `1.5s` or `1h30m`."""
    if re.fullmatch(r"[0-9.]{1,20}", text):
        raise ValueError(f"{quoted(text)} needs a unit: write {text}s, {text}m, {text}h or {text}d.")
    if not re.fullmatch(f"(?:{_PART.pattern}){{1,4}}", text):
        raise ValueError(f"{quoted(text)} is not a duration. Write it like 90s, 5m, 1h30m or 7d.")
    total = round(sum(float(number) * _UNIT_MS[unit] for number, unit in _PART.findall(text)))
    if total > LONGEST_MS:
        raise ValueError(f"{quoted(text)} is too long. The longest duration is 3650d.")
    return total


def format_duration(ms: float) -> str:
    """For people: tenths of a second under a minute, else the two largest units."""
    if ms < 59_950:
        return f"{round(ms / 1000, 1):g}s"
    parts: list[str] = []
    rest = round(ms / 1000) * 1000
    for unit, size in _UNIT_MS.items():
        count, rest = divmod(rest, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2])


def parse_clock_time(text: str) -> int:
    """The minutes from the start of a business date to `06:00`, or to `25:30` on the day after."""
    found = re.fullmatch(r"([0-9]{1,2}):([0-5][0-9])", text)
    if not found or int(found[1]) > 47:
        raise ValueError(f"must be a time from 00:00 to 47:59, not {quoted(text)}.")
    return int(found[1]) * 60 + int(found[2])


def format_clock_time(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"


def instant(ms: int | None) -> datetime | None:
    return None if ms is None else datetime.fromtimestamp(ms / 1000, UTC)
