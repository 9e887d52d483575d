"""Unexpected exceptions: which run one belongs to, and how to tell of it."""

import traceback
from pathlib import Path

from jobnet.text import printable

_LONGEST_CAUSE = 300


class RunFault(Exception):
    """The engine cannot handle one run. Its memory may be half changed, so build another from what is stored."""

    def __init__(self, run_id: str) -> None:
        super().__init__(run_id)
        self.run_id = run_id

    def __str__(self) -> str:
        return describe(self.__cause__) if self.__cause__ else self.run_id


def describe(error: BaseException) -> str:
    """An unexpected error in one line, with where it was raised."""
    frames = traceback.extract_tb(error.__traceback__)
    where = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return printable(f"{type(error).__name__}{where}: {str(error)[:_LONGEST_CAUSE]}".removesuffix(": "))
