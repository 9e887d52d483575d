"""Telling which run an unexpected exception belongs to."""

from jobnet.text import printable

_LONGEST_CAUSE = 300


class RunFault(Exception):
    """The engine cannot handle one run. Its memory may be half changed, so build another from what is stored."""

    def __init__(self, run_id: str) -> None:
        super().__init__(run_id)
        self.run_id = run_id

    def __str__(self) -> str:
        return printable(f"{type(self.__cause__).__name__}: {self.__cause__}"[:_LONGEST_CAUSE])
