"""The units that an import writes, and the marks on what it could not carry over."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_MOST_REASONS = 10


class Problem(NamedTuple):
    unit: str
    """The unit's full name in JP1, or the name of a crontab line's jobnet."""
    source: str
    line: int
    kind: str
    message: str


@dataclass(slots=True)
class Entry:
    """A unit of a jobnet file."""

    name: str
    keys: dict[str, Any] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)
    jobs: "list[Entry]" = field(default_factory=list)

    def walk(self) -> "Iterator[Entry]":
        yield self
        for entry in self.jobs:
            yield from entry.walk()

    def mark(self, problems: Iterable[Problem]) -> None:
        """Write `unsupported` if there are any, so that the file is refused until a person has dealt with them."""
        if reasons := list(dict.fromkeys(problem.message for problem in problems)):
            more = [f"And {len(reasons) - _MOST_REASONS:,} more."] if len(reasons) > _MOST_REASONS else []
            self.keys["unsupported"] = " ".join(reasons[:_MOST_REASONS] + more)


def shown(thing: object) -> str:
    """A piece of what is being imported, short enough for a message."""
    text = str(thing)
    return f"`{text[:80]}{'…' if len(text) > 80 else ''}`"
