"""The time axis that all lanes share."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from heapq import nlargest
from math import ceil
from typing import Self

from jobnet.model.times import format_duration
from jobnet_manager.ui.timeline.spans import Interval, Span

_MOST_STEPS = 6
"""As many labels as fit a phone."""
_MOST_GAPS = 6
_SHORTEST_GAP_MS = 1000
_GAP_SHARE = 0.07
"""The width of a folded gap, against that of all the time at work."""
_MINUTE, _HOUR, _DAY = 60_000, 3_600_000, 86_400_000
_STEPS = (
    *(100, 200, 500),
    *(count * unit for unit in (1000, _MINUTE) for count in (1, 2, 5, 10, 15, 30)),
    *(count * _HOUR for count in (1, 2, 3, 6, 12)),
)


@dataclass(frozen=True)
class Axis:
    origin: int
    length: int
    now: int
    milestones: Mapping[str, int]

    @classmethod
    def covering(
        cls, spans: Sequence[Span], origin: int | None, now: int | None, milestones: Mapping[str, int]
    ) -> Self:
        """An axis for these spans. A milestone far beyond them is left out, as it would squeeze them together."""
        first = min((span.sent for span in spans), default=origin or 0)
        origin = first if origin is None else min(origin, first)
        last = max((span.until(now or 0) for span in spans), default=origin)
        near = {name: at for name, at in milestones.items() if 0 <= at - origin <= 2 * (last - origin)}
        return cls(origin, max(max([last, *near.values()]) - origin, _STEPS[0]), now or last, near)

    def percent(self, time: int) -> float:
        return round(100 * self._distance(time) / self._width, 2)

    def column(self, time: int, columns: int) -> int:
        return min(self._distance(time) * columns // self._width, columns - 1)

    def label(self, time: int) -> str:
        return format_duration(time - self.origin) if time > self.origin else "0"

    def ticks(self) -> Sequence[int]:
        return range(self.origin, self.origin + self.length + 1, self.step)

    @cached_property
    def step(self) -> int:
        least = self._width / _MOST_STEPS
        return next((step for step in _STEPS if step >= least), ceil(least / _DAY) * _DAY)

    @cached_property
    def _width(self) -> int:
        return self._distance(self.origin + self.length)

    def _distance(self, time: int) -> int:
        """From the origin, in milliseconds as they are drawn."""
        return time - self.origin


@dataclass(frozen=True)
class ClockAxis(Axis):
    """An axis that shows times of day, in a zone or else in this machine's."""

    zone: datetime.tzinfo | None = None
    gaps: Sequence[Interval] = ()
    """The stretches that are folded, in order."""
    gap_width: int = 0

    def folded(self, spans: Sequence[Span]) -> Self:
        """This axis with each long stretch of nothing folded up, so that the hours before a rerun squeeze no bar."""
        moments = [(at, at) for at in self.milestones.values()]
        idle, reached = [], self.origin
        for begin, end in sorted([*moments, *((span.sent, span.until(self.now)) for span in spans)]):
            if begin - reached >= _SHORTEST_GAP_MS:
                idle.append((reached, begin))
            reached = max(reached, end)
        at_work = self.length - sum(end - begin for begin, end in idle)
        long = [(begin, end) for begin, end in idle if end - begin > at_work / 3]
        gaps = sorted(nlargest(_MOST_GAPS, long, key=lambda gap: gap[1] - gap[0]))
        unfolded = self.length - sum(end - begin for begin, end in gaps)
        return replace(self, gaps=gaps, gap_width=max(1, round(unfolded * _GAP_SHARE)))

    def label(self, time: int) -> str:
        step = self.step
        return self._local(time).strftime("%H:%M:%S %Z" if step < _MINUTE else "%H:%M %Z" if step < _DAY else "%b %d")

    def clock(self, time: int) -> str:
        """A label without its zone, as exact as tells it from the next."""
        digits = 5 if self.step >= _MINUTE else 8 if self.step >= 1000 else 10
        return self._local(time).time().isoformat("milliseconds")[:digits]

    def ticks(self) -> Sequence[int]:
        """They fall on round times of day. A stretch between gaps that has none gets one at its start."""
        offset = int((self._local(self.origin).utcoffset() or datetime.timedelta()).total_seconds()) * 1000
        edges = [self.origin, *(edge for gap in self.gaps for edge in gap), self.origin + self.length]
        ticks: list[int] = []
        for begin, end in zip(edges[::2], edges[1::2], strict=True):
            for tick in range(begin + -(begin + offset) % min(self.step, _DAY), end + 1, self.step) or [begin]:
                if not ticks or self._distance(tick) - self._distance(ticks[-1]) >= self._width // _MOST_STEPS:
                    ticks.append(tick)
        return ticks

    def _distance(self, time: int) -> int:
        distance = time - self.origin
        for begin, end in self.gaps:
            inside = min(max(time, begin), end) - begin
            distance += inside * self.gap_width // (end - begin) - inside
        return distance

    def _local(self, time: int) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(time / 1000, datetime.UTC).astimezone(self.zone)
