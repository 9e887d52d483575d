"""Following the files that fit a watch's pattern, at little cost however many there are.

A folder is read when its own time has changed, which is how a new file is seen at once. A file that is rewritten in
place leaves that time alone, so all files are also looked at in turn, and all folders read again now and then.
"""

# ruff: noqa: PTH116, PTH120 (these paths are bytes, which pathlib does not take)
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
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
    was_there: bool
    """It has not been read yet, and its files may be from before the watch."""
    files: dict[bytes, int] = field(default_factory=dict)
    """The inode of each path in it that fits."""
    changed_ns: int = 0
    is_sure: bool = False
    """Two readings had this time of change. One could miss a file from the same step of the clock."""
    read_at: float = 0


class FolderScan:
    def __init__(self, pattern: bytes, is_existing: Callable[[bytes, int], bool], touch: Touch) -> None:
        """`is_existing` is asked, with `there_since`, about the files that are found first on each file system."""
        self._pattern, self._is_existing, self._touch = pattern, is_existing, touch
        self._base, self._between, self._last = split_pattern(pattern)
        self._folders: dict[bytes, _Folder] = {}
        self._places_seen: set[tuple[int, int]] = set()
        """The inode of the base, and a device. A mount that comes late brings files that are no newer for that."""
        self._found_first: set[bytes] = set()
        """Until each has been looked at."""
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
        rate = max(_FILES_A_SECOND, count / _LONGEST_ROUND_S)
        new, gone = self._read_folders(stale_before=now - count / rate)
        share, self._looked_at = int(rate * (now - self._looked_at)) + 1, now
        self._found_first -= gone
        yield from ((path, None) for path in gone)
        for path in {*always, *self._next_in_turn(share)} - new:
            yield path, self._file(path)[1]
        found = {path: self._file(path) for path in new}
        yield from ((path, found[path][1]) for path in sorted(found, key=lambda path: (found[path][0], path)))

    def has_left(self, path: bytes, folder: int) -> bool:
        """Whether the file is surely gone from the folder with this inode. What no longer fits is not touched."""
        if fits(self._pattern, path):
            self._touch(path)
            with suppress(OSError):
                try:
                    os.lstat(path)
                except FileNotFoundError:
                    return os.stat(os.path.dirname(path)).st_ino % _INODES == folder
        return False

    def _read_folders(self, stale_before: float) -> tuple[set[bytes], set[bytes]]:
        """The paths that are new or have another inode, and those that are gone."""
        old, self._folders, new, gone = self._folders, {}, set[bytes](), set[bytes]()
        self.sees_base = bool(base := self._status(self._base))
        for path in folders_in(self._base, self._between, self._touch, self._note) if base else ():
            if not base or not (status := self._status(path)):
                continue
            folder = old.get(path)
            if not folder or (folder.device, folder.inode) != (status.st_dev, status.st_ino):
                folder = _Folder(status.st_dev, status.st_ino, (base.st_ino, status.st_dev) not in self._places_seen)
            self._folders[path], before = folder, folder.files
            if not folder.is_sure or folder.changed_ns != status.st_ctime_ns or folder.read_at <= stale_before:
                self._read(path, folder, status.st_ctime_ns)
            if folder.files is not before and folder.files != before:
                new.update(file for file, inode in folder.files.items() if before.get(file) != inode)
                gone |= before.keys() - folder.files.keys()
        for path, folder in old.items():
            if self._folders.get(path) is not folder:
                gone |= folder.files.keys() - new
        if base:
            devices = {folder.device for folder in self._folders.values()}.union([] if self.trouble else [base.st_dev])
            self._places_seen.update((base.st_ino, device) for device in devices)
        return new, gone

    def _read(self, path: bytes, folder: _Folder, changed_ns: int) -> None:
        try:
            folder.files = {entry.path: entry.inode() for entry in entries_in(path, self._last, self._touch)}
        except OSError as error:
            self._note(path, error)
            folder.files, folder.is_sure = {}, False
            return
        if folder.was_there:
            self._found_first.update(folder.files)
        folder.is_sure, folder.was_there = folder.changed_ns == changed_ns, False
        folder.changed_ns, folder.read_at = changed_ns, time.monotonic()

    def _next_in_turn(self, share: int) -> list[bytes]:
        self._round = self._round or [path for folder in self._folders.values() for path in folder.files]
        taken = self._round[-share:]
        del self._round[-share:]
        return taken

    def _file(self, path: bytes) -> tuple[int, File | None]:
        """With the file comes its time of change. A link is no older than when it was made."""
        folder = self._folders.get(path.rpartition(b"/")[0] or b"/")
        self._touch(path)
        try:
            if not folder or path not in folder.files or not (status := regular_file(path)):
                return 0, None
            is_existing = path in self._found_first and self._is_existing(path, there_since(status))
            is_existing = is_existing and self._is_existing(path, there_since(os.lstat(path)))
        except OSError as error:
            self._note(path, error)
            return 0, None
        self._found_first.discard(path)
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
            fix = "Make or mount it, or mend the `glob`." if is_absent else "Let the account that watches it read it."
            self.trouble = self.trouble or f"{path_text(path)} cannot be read: {error.strerror}. {fix}"
