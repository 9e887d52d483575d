"""Opening a job's output file."""

import os
from contextlib import suppress
from pathlib import Path

from jobnet_agent.state_folder import StateFolder

_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_CLOEXEC
_SPARES = 8


class OutputFiles:
    """Creating a file can take as long as a spawn, so a few are made in idle moments and only renamed at a start."""

    def __init__(self, folder: StateFolder) -> None:
        self._folder = folder
        self._wanted = [folder.spare_output(number) for number in range(_SPARES)]
        self._spares: list[str] = []

    @property
    def wants_spare(self) -> bool:
        return bool(self._wanted)

    def make_spare(self) -> None:
        self._spares.append(path := self._wanted.pop())
        with suppress(OSError):
            os.close(os.open(path, _FLAGS, 0o600))

    def open(self, attempt: str) -> int:
        path = self._folder.output(attempt)
        try:
            return self._open(path)
        except FileNotFoundError:
            Path(path).parent.mkdir(0o700, parents=True, exist_ok=True)
            return self._open(path)

    def _open(self, path: str) -> int:
        if self._spares:
            self._wanted.append(spare := self._spares.pop())
            with suppress(OSError):
                os.rename(spare, path)  # noqa: PTH104  # On the path of every job.
        return os.open(path, _FLAGS, 0o600)
