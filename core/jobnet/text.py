"""Wording that messages share."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from itertools import islice

UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_DID_YOU_MEAN = " Did you mean "


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def quoted(text: str) -> str:
    """A user's value, short enough for a message."""
    return f'"{printable(text[:80])}{"…" if len(text) > 80 else ""}"'


def suggestion(wrong: str, known: Collection[str]) -> str:
    """A sentence to append that names the nearest match, if one is near."""
    nearest = get_close_matches(wrong[:255], list(islice(known, 2000)), n=1)
    return f"{_DID_YOU_MEAN}{quoted(nearest[0])}?" if nearest else ""


def without_suggestion(message: str) -> str:
    return message.partition(_DID_YOU_MEAN)[0]


def listed(names: Sequence[str], most: int = 3) -> str:
    """`a`, `a and b`, or `a, b, c and 7 more`."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_bytes(count: float) -> str:
    """For people: `512 B`, `1.5 MiB`, `940 MiB`."""
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{round(count, 1 if count < 10 else 0):g} {unit}"
        count /= 1024
    return f"{count:,.1f} TiB"
