"""Finding words in an attempt's output, a short stretch for each request, so that any size can be searched."""

import re
import time

from msgspec import Struct

from jobnet.client.job_output import JobOutput
from jobnet_manager.ui.web.output.excerpts import required_piece
from jobnet_manager.ui.web.output.text import COLOUR, LONGEST_SEQUENCE, as_text, cut_before

LONGEST_QUERY = 200
_MOST_MATCHES = 100
_TURN_S = 0.5
_CONTEXT_BYTES = 160
_OVERLAP_BYTES = 16 * 1024
"""Pieces are searched with so much in common, so that a match across two is whole in one."""


class Match(Struct):
    start: int
    end: int
    """These are offsets in the output."""
    before: str
    text: str
    after: str
    """Some of the line on either side."""


class Found(Struct):
    matches: list[Match]
    size: int
    next: int | None
    """Where to go on from. None once the end is reached."""


def search(output: JobOutput, query: str, offset: int) -> Found:
    """Capitals and colour codes make no difference."""
    matches, until = list[Match](), time.monotonic() + _TURN_S
    while True:
        piece = required_piece(output, max(0, offset - _CONTEXT_BYTES - LONGEST_SEQUENCE))
        if piece.offset + len(piece.data) <= offset:  # A gap, or the end, comes next.
            piece = required_piece(output, offset)
        data, size, at = piece.data, piece.size or 0, max(0, offset - piece.offset)
        stop = len(data) - _OVERLAP_BYTES if len(data) > at + 2 * _OVERLAP_BYTES else len(data)
        pattern, lowered = _pattern(query, has_colours=b"\x1b" in data), data.lower()
        while len(matches) < _MOST_MATCHES and (found := pattern.search(lowered, at)) and found.start() < stop:
            if not data.startswith(b"\x1b", cut_before(data, found.start())):  # Else it is part of a colour code.
                matches.append(_match(data, *found.span(), piece.offset))
            at = found.end()
        reached = piece.offset + (at if len(matches) == _MOST_MATCHES else max(at, stop))
        if reached >= size or reached <= offset:
            return Found(matches, size, None)
        if len(matches) == _MOST_MATCHES or time.monotonic() > until:
            return Found(matches, size, reached)
        offset = reached


def _pattern(query: str, has_colours: bool) -> re.Pattern[bytes]:
    """For bytes whose ASCII letters are in lower case. A plain one is found far faster than one that skips colours."""
    letters = []
    for letter in query:
        forms = sorted({re.escape(form.encode().lower()) for form in (letter, letter.lower(), letter.upper())})
        letters.append(forms[0] if len(forms) == 1 else b"(?:%b)" % b"|".join(forms))
    return re.compile((b"(?:%b)*" % COLOUR.lower() if has_colours else b"").join(letters))


def _match(data: bytes, start: int, end: int, offset: int) -> Match:
    before = as_text(data[cut_before(data, max(0, start - _CONTEXT_BYTES)) : start]).rpartition("\n")[2]
    after = as_text(data[end : cut_before(data, min(len(data), end + _CONTEXT_BYTES))]).partition("\n")[0]
    return Match(offset + start, offset + end, before, as_text(data[start:end]), after)
