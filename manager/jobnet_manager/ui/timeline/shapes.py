"""What a lane shows in place of bars: bands for counts, and marks for bad ends."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple

from jobnet.model.states import State
from jobnet.text import listed
from jobnet_manager.ui.timeline.axis import Axis
from jobnet_manager.ui.timeline.spans import Interval, Span

_BAND_COLUMNS = 240
_MARK_COLUMNS = 24


class Band(NamedTuple):
    kind: Literal["running", "waiting"]
    peak: int
    limit: int | None
    top: int
    """The count at the band's upper edge."""
    outline: str
    columns: int = _BAND_COLUMNS


class Mark(NamedTuple):
    first: Span
    at: int
    text: str


def band(kind: Literal["running", "waiting"], spans: Iterable[Span], axis: Axis, limit: int | None = None) -> Band:
    """How many jobs run or wait over time. A limit far above the peak is left off, as it would flatten the band."""
    phase = Span.ran if kind == "running" else Span.waited
    heights = _peaks((phase(span, axis.now) for span in spans), axis)
    peak = max(heights)
    top = max(1, limit if limit is not None and peak <= limit <= 4 * peak else peak)
    runs = [(height, len(list(same))) for height, same in groupby(heights)]
    steps = "".join(f"V{top - height}h{width}" if height else f"V{top}m{width} 0" for height, width in runs)
    return Band(kind, peak, limit, top, f"M0 {top}{steps}V{top}")


def _peaks(intervals: Iterable[Interval], axis: Axis) -> list[int]:
    """The most that overlap within each column, so that no short peak is averaged away."""
    changes: defaultdict[int, int] = defaultdict(int)
    for begin, end in intervals:
        changes[begin] += 1
        changes[end] -= 1
    heights, count, since = [0] * _BAND_COLUMNS, 0, axis.origin
    for time in sorted(changes):
        if count:
            for column in range(axis.column(since, _BAND_COLUMNS), axis.column(time - 1, _BAND_COLUMNS) + 1):
                heights[column] = max(heights[column], count)
        count, since = count + changes[time], time
    return heights


def marks(spans: Iterable[Span], axis: Axis) -> list[list[Mark]]:
    """A row for each state, with one mark for the jobs that ended so at about the same time."""
    near: defaultdict[State, defaultdict[int, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for span in spans:
        near[span.state][axis.column(span.until(axis.now), _MARK_COLUMNS)].append(span)
    return [
        [
            Mark(group[0], group[0].until(axis.now), listed([span.path[:80] for span in group], most=2))
            for group in columns.values()
        ]
        for columns in near.values()
    ]
