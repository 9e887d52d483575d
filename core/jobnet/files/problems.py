"""What is wrong with a file, gathered so that all of it is reported at once."""

from dataclasses import dataclass, field
from typing import NoReturn

from jobnet.errors import InputError
from jobnet.text import printable

MOST_PROBLEMS = 100


@dataclass
class Problems:
    source: str
    """The file's name, as the user gave it."""
    errors: list[tuple[int, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def error(self, line: int, message: str) -> None:
        self.errors.append((line, message))
        if len(self.errors) >= MOST_PROBLEMS:
            raise InputError(f"{self._report()}\nStopped after {MOST_PROBLEMS} problems.")

    def fatal(self, line: int, message: str) -> NoReturn:
        """An error past which the file cannot be read."""
        self.errors.append((line, message))
        raise InputError(self._report())

    def warn(self, line: int, message: str) -> None:
        if len(self.warnings) < MOST_PROBLEMS:
            self.warnings.append(self._located(line, message))

    def raise_any(self) -> None:
        if self.errors:
            raise InputError(self._report())

    def _report(self) -> str:
        return "\n".join(self._located(*error) for error in sorted(set(self.errors)))

    def _located(self, line: int, message: str) -> str:
        return printable(f"{self.source}:{line}: {message}")
