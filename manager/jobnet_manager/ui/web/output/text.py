"""Turning any stretch of output into text, so that stretches that adjoin read as the whole would."""

import re

from jobnet.text import printable

COLOUR = rb"\x1b\[[0-9;]{0,48}[mK]"
LONGEST_SEQUENCE = 64
"""In bytes, of a character, a line end or a colour code."""
_UNFINISHED = re.compile(
    rb"(\x1b(\[[0-9;]{0,48})?|\r|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z"
)


def cut_before(data: bytes, at: int) -> int:
    """The last place, up to `at`, that is in the middle of no character, line end or colour code."""
    unfinished = _UNFINISHED.search(data, max(0, at - LONGEST_SEQUENCE), at)
    return unfinished.start() if unfinished else at


def as_text(data: bytes) -> str:
    """Without colours, and with what a terminal would obey spelled out."""
    text = re.sub(rb"\r\n?", b"\n", re.sub(COLOUR, b"", data)).decode(errors="replace")
    return re.sub(r"[^\n\t]+", lambda found: printable(found[0]), text)
