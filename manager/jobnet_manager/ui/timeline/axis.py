"""The time axis that all lanes share."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Self

from jobnet.model.times import format_duration
from jobnet_manager.ui.timeline.spans import Span

_MOST_STEPS = 6
"""As many labels as fit a phone."""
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
        return round(100 * (time - self.origin) / self.length, 2)

    def column(self, time: int, columns: int) -> int:
        return min((time - self.origin) * columns // self.length, columns - 1)

    def label(self, time: int) -> str:
        return format_duration(time - self.origin) if time > self.origin else "0"

    def ticks(self) -> range:
        least = self.length / _MOST_STEPS
        step = next((step for step in _STEPS if step >= least), ceil(least / _DAY) * _DAY)
        return range(self.origin, self.origin + self.length + 1, step)


@dataclass(frozen=True)
class ClockAxis(Axis):
    """An axis that shows times of day, in a zone or else in this machine's."""

    zone: datetime.tzinfo | None = None

    def label(self, time: int) -> str:
        step = self.ticks().step
        return self._local(time).strftime("%H:%M:%S %Z" if step < _MINUTE else "%H:%M %Z" if step < _DAY else "%b %d")

    def ticks(self) -> range:
        """They fall on round times of day."""
        plain, offset = super().ticks(), self._local(self.origin).utcoffset() or datetime.timedelta()
        shift = -(self.origin + int(offset.total_seconds()) * 1000) % min(plain.step, _DAY)
        return range(plain.start + shift, plain.stop, plain.step)

    def _local(self, time: int) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(time / 1000, datetime.UTC).astimezone(self.zone)
