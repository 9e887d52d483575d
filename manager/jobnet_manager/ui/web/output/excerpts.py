"""Excerpts of an attempt's output that join without a seam: its end, and what follows or precedes a place in it."""

from bisect import bisect_left

from msgspec import Struct
from msgspec.structs import replace

from jobnet.client import Piece
from jobnet.client.job_output import JobOutput, left_out_line
from jobnet.errors import JobnetError
from jobnet_manager.ui.web.output.text import LONGEST_SEQUENCE, as_text, cut_before

EXCERPT_BYTES = 64 * 1024
_REST_OF_A_CHARACTER = bytes(range(0x80, 0xC0))
_LONGEST_LINE = 4096
"""An excerpt starts with a whole line, unless that is longer."""


class Excerpt(Struct):
    text: str
    start: int = 0
    end: int = 0
    """These are offsets in the output."""
    size: int | None = None
    """Of the whole output. None if the text is not from the host's file, and so has no place in it."""
    is_complete: bool = False
    """Whether the attempt has ended, so that no more will come."""
    note: str = ""


def last(output: JobOutput) -> Excerpt:
    """The end of the output or, if its host cannot give that, the stored tail."""
    has_ended, piece = output.has_ended(), output.piece(-EXCERPT_BYTES - LONGEST_SEQUENCE)
    if piece is None or piece.size is None:
        return _stored(output, has_ended, host_answered=piece is not None)
    return _excerpt(_from_a_line_on(piece), piece.size, has_ended)


def following(output: JobOutput, offset: int) -> Excerpt:
    """The offset must be the end of an excerpt, or the place of a match."""
    has_ended, piece = output.has_ended(), required_piece(output, offset)
    excerpt = _excerpt(piece, piece.offset + EXCERPT_BYTES, has_ended)
    gap = left_out_line(piece.offset - offset) if piece.offset > offset else ""
    return replace(excerpt, start=offset, text=gap + excerpt.text)


def preceding(output: JobOutput, offset: int) -> Excerpt:
    """The offset must be the start of an excerpt, or the place of a match."""
    piece = required_piece(output, max(0, offset - EXCERPT_BYTES))
    if piece.offset >= offset:
        piece = _before_gap(output, offset)
    elif (end := piece.offset + len(piece.data)) < offset and (rest := required_piece(output, end)).offset < offset:
        piece = rest  # A short gap lies between the two, and the next excerpt back tells of it.
    piece = _from_a_line_on(replace(piece, data=piece.data[: max(0, offset - piece.offset)]))
    start = piece.offset if piece.data else 0
    gap = offset - start - len(piece.data)
    return Excerpt(as_text(piece.data) + (left_out_line(gap) if gap else ""), start, offset, piece.size)


def required_piece(output: JobOutput, offset: int) -> Piece:
    piece = output.piece(offset)
    if piece is None or piece.size is None:
        raise JobnetError("It wrote nothing, or its host no longer has the file." if piece else "Its host is away.")
    return piece


def _before_gap(output: JobOutput, gap_end: int) -> Piece:
    """The last of what is kept before a gap. A host tells only how much is missing after a place, so this searches."""
    missing = required_piece(output, gap_end).left_out

    def is_in_gap(offset: int) -> bool:
        return required_piece(output, offset).left_out - missing >= gap_end - offset

    return required_piece(output, max(0, bisect_left(range(gap_end), True, key=is_in_gap) - EXCERPT_BYTES))


def _from_a_line_on(piece: Piece) -> Piece:
    if not piece.offset or len(piece.data) < EXCERPT_BYTES:
        return piece
    skipped = piece.data.find(b"\n", 0, _LONGEST_LINE) + 1 or cut_before(piece.data, LONGEST_SEQUENCE)
    return replace(piece, offset=piece.offset + skipped, data=piece.data[skipped:])


def _excerpt(piece: Piece, until: int, has_ended: bool) -> Excerpt:
    """A character that is cut short is left for the next excerpt, unless the rest of it will never come."""
    length = min(len(piece.data), until - piece.offset, EXCERPT_BYTES + LONGEST_SEQUENCE)
    may_go_on = length < len(piece.data) or (not has_ended and piece.offset + length == piece.size)
    length = cut_before(piece.data, length) if may_go_on else length
    return Excerpt(as_text(piece.data[:length]), piece.offset, piece.offset + length, piece.size, has_ended)


def _stored(output: JobOutput, has_ended: bool, host_answered: bool) -> Excerpt:
    tail, cause = output.stored_tail(), "Its host no longer has the file" if host_answered else "Its host is away"
    if tail:
        note = f"{cause}, so this is only the stored tail."
    elif output.tail_was_dropped():
        note = f"{cause}, and the broker has dropped its tail to make room."
    else:
        note = "" if host_answered else f"{cause}, and no output is stored."
    return Excerpt(as_text(tail.lstrip(_REST_OF_A_CHARACTER)), is_complete=has_ended and host_answered, note=note)
