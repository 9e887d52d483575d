"""A bar for each job of a lane: its row, and where its name goes."""

from collections.abc import Sequence
from heapq import heappop, heappush
from typing import Literal, NamedTuple

from rich.cells import cell_len

from jobnet.model.states import State
from jobnet.text import printable
from jobnet_manager.ui.timeline.axis import Axis
from jobnet_manager.ui.timeline.spans import SYMBOLS, Span

_LETTER_PX = 6.6
_INDENT_PX, _SYMBOL_PX = 4, 7
_LONGEST_NAME = 48
_ROW_PX = range(4, 21)
_NAMED_ROW_PX = 16
_LANE_PX = 180
_ROWS_WITH_WAITS = 12
_MOST_ROWS = 48
_MOST_NAMED_ROWS = 80

Side = Literal["inside", "after", "before"]


class Naming(NamedTuple):
    """How a lane names its bars."""

    plot_px: int
    """The narrowest plot in which no name touches another."""
    names_all: bool
    """Whether a name that does not fit in its bar goes beside it. Otherwise it is left out."""


class Bar(NamedTuple):
    span: Span
    left: float
    right: float
    """Where it ran, in percent of the plot."""
    reach: tuple[float, float]
    """The same for all that is drawn of it, with its wait and its name."""
    name: str = ""
    side: Side = "inside"
    indent: int = 0
    """The pixels from the bar's edge to its name."""
    row: int = 0


class Bars(NamedTuple):
    placed: list[Bar]
    rows: int
    with_waits: bool
    row_px: int


def place_bars(spans: Sequence[Span], axis: Axis, naming: Naming | None) -> Bars | None:
    """As much as a few rows can hold: with names and waits, then with waits, then bare. None if that is too many."""
    queued = [span for span in spans if span.start is not None or span.state is not State.FAILED_TO_START]
    whole = [_bar(span, axis, span.sent) for span in queued]
    if naming and naming.names_all:
        placed, rows = _in_rows([_named(bar, naming) for bar in whole])
        if rows <= _MOST_NAMED_ROWS:
            return Bars(placed, rows, True, max(_row_px(rows), _NAMED_ROW_PX))
    placed, rows = _in_rows(whole)
    if not (with_waits := rows <= _ROWS_WITH_WAITS):
        placed, rows = _in_rows([_bar(span, axis, span.ran(axis.now)[0]) for span in spans if span.start is not None])
    if naming and _row_px(rows) >= _NAMED_ROW_PX:
        placed = [_named(bar, naming._replace(names_all=False)) for bar in placed]
    return Bars(placed, rows, with_waits, _row_px(rows)) if rows <= _MOST_ROWS else None


def _bar(span: Span, axis: Axis, shown_from: int) -> Bar:
    left, right = map(axis.percent, span.ran(axis.now))
    return Bar(span, left, right, (axis.percent(shown_from), right))


def _named(bar: Bar, naming: Naming) -> Bar:
    """The name goes in the bar, or else after or before it. If it fits nowhere, its end goes where most fits."""
    span, px = bar.span, naming.plot_px / 100
    name = printable(span.path[-2 * _LONGEST_NAME :]) + (f" #{span.attempt}" if span.attempt > 1 else "")
    margin = _INDENT_PX + _SYMBOL_PX * (span.state in SYMBOLS)
    rooms: dict[Side, float] = {"inside": bar.right - bar.left, "after": 100 - bar.right, "before": bar.left}
    letters = {
        side: min(int((room * px - margin - _INDENT_PX) / _LETTER_PX), _LONGEST_NAME) for side, room in rooms.items()
    }
    side = max(letters, key=lambda side: min(letters[side], cell_len(name)))
    if side != "inside" and not naming.names_all:
        return bar
    while cell_len(name) > letters[side]:
        name = f"…{name[2:]}"
    width, (begin, end) = (cell_len(name) * _LETTER_PX + margin + _INDENT_PX) / px, bar.reach
    if side == "after":
        return bar._replace(name=name, side=side, indent=margin, reach=(begin, end + width))
    if side == "before":
        return bar._replace(name=name, side=side, indent=-margin, reach=(min(begin, bar.left - width), end))
    return bar._replace(name=name, indent=_INDENT_PX)


def _in_rows(bars: Sequence[Bar]) -> tuple[list[Bar], int]:
    """Each takes the first row that is free where it begins. Bars, and rows, come in the order of their starts."""
    placed, rows = [], 0
    free: list[int] = []
    taken: list[tuple[float, int]] = []
    for bar in sorted(bars, key=lambda bar: (bar.reach[0], bar.left)):
        while taken and taken[0][0] <= bar.reach[0]:
            heappush(free, heappop(taken)[1])
        row = heappop(free) if free else rows
        rows = max(rows, row + 1)
        heappush(taken, (bar.reach[1], row))
        placed.append((bar, row))
    placed.sort(key=lambda pair: pair[0].left)
    from_the_top = {row: number for number, row in enumerate(dict.fromkeys(row for _, row in placed))}
    return [bar._replace(row=from_the_top[row]) for bar, row in placed], rows


def _row_px(rows: int) -> int:
    return min(max(_LANE_PX // max(rows, 1), _ROW_PX[0]), _ROW_PX[-1])
