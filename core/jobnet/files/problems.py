"""What is wrong with a file, gathered so that all of it is reported at once."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, NoReturn, Self

from jobnet.errors import InputError
from jobnet.text import printable

MOST_PROBLEMS = 100
_MOST_INCLUDERS = 5


class Inclusion(NamedTuple):
    """One use of a file by an `include`."""

    path: Path
    line: int
    """Of the `include`."""

    def line_in_it(self, number: int) -> "IncludedLine":
        line = IncludedLine(number)
        line.inclusion = self
        return line


class IncludedLine(int):
    """The number of a line in an included file. It goes wherever a line does, so each check names the right file."""

    inclusion: Inclusion


@dataclass
class Problems:
    source: str
    """The file's name, as the user gave it."""
    errors: list[tuple[int, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    inclusion: Inclusion | None = None
    """The included file that plain numbers are lines of."""

    @property
    def file_name(self) -> str:
        """Of the file that is being read."""
        return str(self.inclusion.path) if self.inclusion else self.source

    def inside(self, inclusion: Inclusion) -> Self:
        """A way to add to these same problems while an included file is read."""
        return replace(self, inclusion=inclusion)

    def placed(self, line: int) -> int:
        return self.inclusion.line_in_it(line) if self.inclusion else line

    def error(self, line: int, message: str) -> None:
        self.errors.append((self.placed(line), message))
        if len(self.errors) >= MOST_PROBLEMS:
            raise InputError(f"{self._report()}\nStopped after {MOST_PROBLEMS} problems.")

    def fatal(self, line: int, message: str) -> NoReturn:
        """An error past which the file cannot be read."""
        self.errors.append((self.placed(line), message))
        raise InputError(self._report())

    def warn(self, line: int, message: str) -> None:
        if len(self.warnings) < MOST_PROBLEMS:
            self.warnings.append(self.located(self.placed(line), message))

    def raise_any(self) -> None:
        if self.errors:
            raise InputError(self._report())

    def located(self, line: int, message: str) -> str:
        here, *includers = (f"{name}:{number}" for name, number in self._trail(line))
        if len(includers) > _MOST_INCLUDERS:
            includers[2:-2] = ["…"]
        via = f" (Included from {', from '.join(includers)}.)" if includers else ""
        return printable(f"{here}: {message}{via}")

    def _report(self) -> str:
        """In the order of reading. A mistake in a file that is included several times is told once."""
        told: dict[tuple[str, int, str], str] = {}
        for line, message in sorted(self.errors, key=self._position):
            told.setdefault((*self._trail(line)[0], message), self.located(line, message))
        return "\n".join(told.values())

    def _position(self, error: tuple[int, str]) -> tuple[list[int], str]:
        return [number for _, number in reversed(self._trail(error[0]))], error[1]

    def _trail(self, line: int) -> list[tuple[str, int]]:
        """The file and number of a line, and then of each `include` that led to it."""
        if isinstance(line, IncludedLine):
            return [(str(line.inclusion.path), int(line)), *self._trail(line.inclusion.line)]
        return [(self.source, line)]
