"""Following the files that fit a watch's pattern, at little cost however many there are.

A folder is read when its own time has changed, which is how a new file is seen at once. A file that is rewritten in
place leaves that time alone, so all files are also looked at in turn, and all folders read again now and then.
"""

# ruff: noqa: PTH116, PTH120 (these paths are bytes, which pathlib does not take)
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from jobnet.model.patterns import fits
from jobnet.model.watches import path_text
from jobnet_agent.rules.watched_files import File
from jobnet_agent.service.looking import (
    Touch,
    entries_in,
    folders_in,
    regular_file,
    split_pattern,
    stamp_of,
    there_since,
)

_FILES_A_SECOND = 1000
_LONGEST_ROUND_S = 45
_INODES = 2**62


@dataclass
class _Folder:
    device: int
    inode: int
    changed_ns: int | None = None
    """Its time of change, once two readings had the same. One could miss a file from the same step of the clock."""
    last_changed_ns: int = 0
    read_at: float = 0
    files: dict[bytes, int] = field(default_factory=dict)
    """The inode of each path in it that fits."""


class FolderScan:
    def __init__(self, pattern: bytes, is_existing: Callable[[bytes, int], bool], touch: Touch) -> None:
        """`is_existing` is asked, with `there_since`, about the files of the first look at each file system."""
        self._pattern, self._is_existing, self._touch = pattern, is_existing, touch
        self._base, self._between, self._last = split_pattern(pattern)
        self._folders: dict[bytes, _Folder] = {}
        self._places_seen: set[tuple[int, int]] = set()
        self._round: list[bytes] = []
        """The files that are yet to be looked at in this round."""
        self._looked_at = time.monotonic()
        self.trouble = ""
        """What the last look could not see."""
        self.sees_base = False

    def look(self, always: Iterable[bytes]) -> Iterator[tuple[bytes, File | None]]:
        """Files that may have come, changed or gone. Those in `always` are among them. New ones come oldest first."""
        self.trouble, now = "", time.monotonic()
        count = len(self._folders) + sum(len(folder.files) for folder in self._folders.values())
        round_s = min(_LONGEST_ROUND_S, count / _FILES_A_SECOND)
        new, gone, first = self._read_folders(now - round_s)
        share = int(max(_FILES_A_SECOND, count / _LONGEST_ROUND_S) * (now - self._looked_at)) + 1
        self._looked_at = now
        yield from ((path, None) for path in gone)
        for path in dict.fromkeys([*always, *self._next_in_turn(share)]).keys() - new:
            yield path, self._file(path, first)[1]
        found = {path: self._file(path, first) for path in new}
        yield from ((path, found[path][1]) for path in sorted(found, key=lambda path: (found[path][0], path)))

    def has_left(self, path: bytes, folder: int) -> bool:
        """Whether the file is surely gone from the folder with this inode. What no longer fits is not touched."""
        if not fits(self._pattern, path):
            return False
        self._touch(path)
        try:
            os.lstat(path)
        except FileNotFoundError:
            try:
                return os.stat(os.path.dirname(path)).st_ino % _INODES == folder
            except OSError:
                pass
        except OSError:
            pass
        return False

    def _read_folders(self, stale_before: float) -> tuple[set[bytes], list[bytes], set[int]]:
        """The paths that are new or have another inode, those that are gone, and the devices that are first seen."""
        old, self._folders = self._folders, {}
        new, gone = set[bytes](), list[bytes]()
        base = self._status(self._base)
        for path in folders_in(self._base, self._between, self._touch, self._note) if base else ():
            if not (status := self._status(path)):
                continue
            folder = old.get(path)
            if not folder or (folder.device, folder.inode) != (status.st_dev, status.st_ino):
                folder = _Folder(status.st_dev, status.st_ino)
            if folder.changed_ns != status.st_ctime_ns or folder.read_at < stale_before:
                try:
                    files = {entry.path: entry.inode() for entry in entries_in(path, self._last, self._touch)}
                except OSError as error:
                    self._note(path, error)
                    continue
                if files != folder.files:
                    new.update(file for file, inode in files.items() if folder.files.get(file) != inode)
                    gone += folder.files.keys() - files.keys()
                folder.changed_ns = status.st_ctime_ns if folder.last_changed_ns == status.st_ctime_ns else None
                folder.files, folder.last_changed_ns, folder.read_at = files, status.st_ctime_ns, time.monotonic()
            self._folders[path] = folder
        for path, folder in old.items():
            if self._folders.get(path) is not folder:
                gone += folder.files.keys() - new
        self.sees_base = bool(base)
        return new, gone, self._first_seen(base) if base else set()

    def _first_seen(self, base: os.stat_result) -> set[int]:
        """A mount that was absent when the watch began brings files that are no newer for that."""
        places = {(base.st_ino, folder.device) for folder in self._folders.values()}
        if self._between and not self.trouble:
            places.add((base.st_ino, base.st_dev))
        first, self._places_seen = places - self._places_seen, places | self._places_seen
        return {device for _, device in first}

    def _next_in_turn(self, share: int) -> list[bytes]:
        self._round = self._round or [path for folder in self._folders.values() for path in folder.files]
        taken = self._round[-share:]
        del self._round[-share:]
        return taken

    def _file(self, path: bytes, first_seen: set[int]) -> tuple[int, File | None]:
        """With the file comes its time of change."""
        folder = self._folders.get(path.rpartition(b"/")[0] or b"/")
        self._touch(path)
        try:
            if not folder or not (status := regular_file(path)):
                return 0, None
        except OSError as error:
            self._note(path, error)
            return 0, None
        is_existing = folder.device in first_seen and self._is_existing(path, there_since(status))
        return status.st_mtime_ns, File(stamp_of(status), folder.inode % _INODES, is_existing)

    def _status(self, folder: bytes) -> os.stat_result | None:
        self._touch(folder)
        try:
            return os.stat(folder)
        except OSError as error:
            self._note(folder, error)
            return None

    def _note(self, path: bytes, error: OSError) -> None:
        """What a wildcard leads to may well be no folder, or the one that only root can read on every disk."""
        is_absent = isinstance(error, FileNotFoundError | NotADirectoryError)
        if path == self._base or not (is_absent or b"/lost+found/" in path + b"/"):
            fix = "Make or mount it, or mend the `glob`." if is_absent else "Let the agent's user read it."
            self.trouble = self.trouble or f"{path_text(path)} cannot be read: {error.strerror}. {fix}"
