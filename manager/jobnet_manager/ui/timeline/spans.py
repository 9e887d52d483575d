"""What the timeline needs to know of one attempt."""

from typing import NamedTuple

from jobnet.model.states import State
from jobnet.model.times import format_duration

SYMBOLS = {
    State.RUNNING: "▸",
    State.WARNING: "!",
    State.FAILED: "✗",
    State.FAILED_TO_START: "⊘",
    State.KILLED: "■",
    State.LOST: "?",
}
"""So that no state is told by its colour alone."""

Interval = tuple[int, int]


class Span(NamedTuple):
    """One attempt. Times are in milliseconds, and None for what has not happened."""

    path: str
    host: str
    class_name: str
    sent: int
    """When its wait began."""
    start: int | None
    end: int | None
    state: State
    critical: bool = False
    attempt: int = 0
    """Its number, if it has one."""

    def until(self, now: int) -> int:
        return max(self.sent, self.start or 0, now if self.end is None else self.end)

    def waited(self, now: int) -> Interval:
        return self.sent, self.until(now) if self.start is None else max(self.sent, self.start)

    def ran(self, now: int) -> Interval:
        return self.waited(now)[1], self.until(now)

    def describe(self, now: int) -> str:
        phases = {"waited": self.waited(now), "ran": self.ran(now)}
        times = [f"{verb} {format_duration(end - begin)}" for verb, (begin, end) in phases.items() if end > begin]
        name = f"{self.path}, attempt {self.attempt}" if self.attempt > 1 else self.path
        return ", ".join([f"{name}: {self.state.replace('_', ' ')}", *times])
