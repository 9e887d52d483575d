"""When a wait for a file or a pattern is over."""

from collections.abc import Container, Mapping

from jobnet.model.item_lists import put_outputs
from jobnet.model.messages import Attempt, Ended
from jobnet_agent.rules.settling import Settling

_SETTLE_MS = 3000


class FileWait:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self.began_ms = None if attempt.new_since else 0
        """For `new`: when the wait began by this host's clock, which must be filled in before the first look."""
        self._settling = Settling(_SETTLE_MS if attempt.settle_ms is None else attempt.settle_ms)
        self._old: dict[bytes, str] | None = None
        """The stamps of the files that were there when it began."""
        self._is_as_before = False

    def may_be_written(self, at: float) -> list[bytes]:
        """The files whose writers the next look must ask about, as the wait could end with it.

        A wait with `file` and no other key minds no writer, so it serves for a file that a service keeps open.
        """
        attempt, due = self.attempt, self._settling.due(at)
        minds_writers = attempt.wait_glob or attempt.new_since or attempt.settle_ms is not None
        return due if minds_writers and len(due) == len(self._settling.files) else []

    def see(self, files: Mapping[bytes, tuple[str, int]], now: float) -> None:
        """All that are there, each with its stamp and the time since which it has been there unchanged."""
        if self._old is None:
            self._old = {path: stamp for path, (stamp, since) in files.items() if since < (self.began_ms or 0)}
        counting = {path: stamp for path, (stamp, _) in files.items() if self._old.get(path) != stamp}
        self._is_as_before = counting.keys() == self._settling.files.keys()
        for path in counting.keys() | self._settling.files.keys():
            self._settling.see(path, counting.get(path), now)

    def end(self, at: float, being_written: Container[bytes]) -> Ended | None:
        """After a look that began `at` this time. One that saw a file come or go ends nothing."""
        paths = self._settling.settled(at, being_written)
        if not paths or len(paths) < len(self._settling.files) or not self._is_as_before:
            return None
        ended, items = Ended(self.attempt.id), [path.decode(errors="surrogateescape") for path in sorted(paths)]
        try:
            put_outputs(ended, dict.fromkeys(self.attempt.outputs, items), self.attempt.lists, are_paths=True)
        except ValueError as error:
            ended.detail = str(error)[:2000]
        return ended
