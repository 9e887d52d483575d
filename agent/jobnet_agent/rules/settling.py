"""The one rule for when a file has settled, which waits and watches share."""

from collections.abc import Container
from math import inf


class Settling:
    """A file has settled once it has been unchanged for long enough, and no process has it open for writing.

    Take the time, ask which of the `due` files are being written, then `see` the files, and last ask for those that
    had `settled` at that time. In that order, a writer that finishes in between is caught by the change that it made.
    """

    def __init__(self, settle_ms: int) -> None:
        self._settle_s = settle_ms / 1000
        self.files: dict[bytes, tuple[str, float]] = {}
        """Each file's stamp, and when it was first seen with that one. The one that changed last comes last."""

    def see(self, path: bytes, stamp: str | None, now: float) -> None:
        """No stamp means that the file is gone, or no longer of interest."""
        if not (seen := self.files.get(path)) or seen[0] != stamp:
            self.files.pop(path, None)
            if stamp is not None:
                self.files[path] = stamp, now

    def due(self, now: float) -> list[bytes]:
        return [path for path, (_, since) in self.files.items() if now - since >= self._settle_s]

    def next_due_in(self, now: float) -> float:
        """The seconds until another file is due, if none changes."""
        waits = (since + self._settle_s - now for _, since in self.files.values())
        return next((wait for wait in waits if wait > 0), inf)

    def settled(self, at: float, being_written: Container[bytes]) -> list[bytes]:
        return [path for path in self.due(at) if path not in being_written]
