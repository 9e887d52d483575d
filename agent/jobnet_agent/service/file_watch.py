"""Watches the files of `wait_for: {file: …}`, from a thread, because a look at a network disk can hang."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from jobnet.model.messages import Attempt

STILL_S = 3.0
_POLL_S = 0.5


@dataclass
class _Watch:
    path: Path
    seen: tuple[int, int] | None = None
    since: float = 0.0


class FileWatch:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._watches: dict[str, _Watch] = {}
        self._any = threading.Event()
        self._arrived: deque[str] = deque()
        """Attempts whose file is there and has stopped growing."""
        threading.Thread(target=self._work, name="file watch", daemon=True).start()

    def watch(self, attempt: Attempt) -> None:
        self._watches[attempt.id] = _Watch(Path(attempt.workdir, attempt.wait_file))
        self._any.set()

    def forget(self, attempt_id: str) -> None:
        self._watches.pop(attempt_id, None)

    def forget_all(self) -> None:
        self._watches.clear()

    def take_arrived(self) -> list[str]:
        return [self._arrived.popleft() for _ in range(len(self._arrived))]

    def look(self, now: float) -> None:
        for attempt_id, watch in self._watches.copy().items():
            try:
                stat = watch.path.stat()
            except OSError:
                watch.seen = None
                continue
            if watch.seen != (seen := (stat.st_size, stat.st_mtime_ns)):
                watch.seen, watch.since = seen, now
            elif now - watch.since >= STILL_S and self._watches.pop(attempt_id, None) is not None:
                self._arrived.append(attempt_id)
                self._wake()

    def _work(self) -> None:
        while self._any.wait():
            self._any.clear()
            while self._watches:
                self.look(time.monotonic())
                time.sleep(_POLL_S)
