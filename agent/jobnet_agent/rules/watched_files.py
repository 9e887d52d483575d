"""What a watch makes of the files that it sees: which are new, which to ignore, and which to forget."""

from collections.abc import Callable, Container, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from jobnet.model.watches import MOST_REPORTED, Arrival, Delay, KnownFile, Watch, WatchReport
from jobnet_agent.rules.settling import Settling

FORGET_UNSEEN_MS = 30 * 86_400_000


class File(NamedTuple):
    stamp: str
    folder: int
    is_existing: bool
    """It was there before the watch began, and `existing` leaves it out."""


class WatchedFiles:
    def __init__(self, watch: Watch) -> None:
        self.present: dict[bytes, File] = {}
        self.known: dict[bytes, KnownFile] = {}
        """As the broker has it."""
        self.settling = Settling(watch.settle_ms)
        """The files that are present and have had no run."""
        self.to_ignore: dict[bytes, KnownFile] = {}
        """Those that are left out, until the broker knows that."""
        self._missed_last_time: set[bytes] = set()

    def see(self, path: bytes, file: File | None, now: float) -> None:
        """A file that is seen again as it was keeps what its first sighting said of it."""
        if not file:
            self.present.pop(path, None)
        elif not (before := self.present.get(path)) or before.stamp != file.stamp:
            self.present[path] = file
        else:
            return
        self._sort(path, now)

    def learn(self, known: Mapping[bytes, KnownFile], now: float) -> None:
        self.known.update(known)
        for path in list(known):
            self._sort(path, now)

    def learn_anew(self, known: dict[bytes, KnownFile], now: float) -> None:
        """A restored broker may have forgotten runs. Their files are offered again, and get the same ids."""
        self.known = known
        for path in self.present:
            self._sort(path, now)

    def arrivals(self, paths: Sequence[bytes], now: float) -> list[Arrival]:
        found = ((path, self.present[path], self.settling.files[path][1]) for path in paths)
        return [Arrival(path, file.stamp, file.folder, int((now - since) * 1000)) for path, file, since in found]

    def tidy(self, has_left: Callable[[bytes, int], bool], now_ms: int) -> tuple[list[bytes], dict[bytes, KnownFile]]:
        """The known files to forget, and those to store anew.

        A file is forgotten when it has been missed twice and `has_left` the very folder that it was known in. If that
        folder is not there, it may be on a mount that will come back, so the file is kept for a month.
        """
        missed, gone, changed = self.known.keys() - self.present.keys(), [], {}
        for path in missed & self._missed_last_time:
            file = self.known[path]
            if has_left(path, file.folder) or now_ms - (file.missing_since or now_ms) > FORGET_UNSEEN_MS:
                gone.append(path)
            elif not file.missing_since:
                changed[path] = replace(file, missing_since=now_ms)
        for path, file in self.known.items():
            if file.missing_since and path not in missed:
                changed[path] = replace(file, missing_since=0, folder=self.present[path].folder)
        self._missed_last_time = missed
        return gone, changed

    def report(self, trouble: str, at: float, being_written: Container[bytes]) -> WatchReport:
        """Those that are being written come first, as only they can stay for ever while all else goes on."""
        due = set(self.settling.due(at))

        def delay(path: bytes) -> Delay:
            return "open" if path in being_written else "ready" if path in due else "changing"

        paths = sorted(self.settling.files, key=lambda path: path not in being_written)
        first = tuple((path, delay(path)) for path in islice(paths, MOST_REPORTED))
        return WatchReport(0, trouble[:1000], len(self.present), len(paths), first)

    def _sort(self, path: bytes, now: float) -> None:
        file, known = self.present.get(path), self.known.get(path)
        self.to_ignore.pop(path, None)
        if not file or (known and known.stamp == file.stamp):
            self.settling.see(path, None, now)
        elif file.is_existing:
            self.to_ignore[path] = KnownFile(file.stamp, file.folder, is_ignored=True)
        else:
            self.settling.see(path, file.stamp, now)
