"""The file in which the newest starts wait for the journal's tables.

A process must wait until its start is on the disk, and a commit in SQLite costs several times as much as a line
here. The file has a fixed size and is written in place, so that a sync has no metadata to write. Only the keeper
that holds the lock writes it.
"""

import os
from binascii import crc32
from contextlib import suppress
from pathlib import Path

from jobnet_agent.state.folder import sync_directory

_FILE_BYTES = 64 * 1024


class StartFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor: int | None = None
        self._used = 0

    def read(self) -> list[bytes]:
        """The entries that are whole. One that a crash cut short was never synced, so nothing has followed from it."""
        try:
            lines = self._path.read_bytes().split(b"\n")
        except FileNotFoundError:
            return []
        return [line[8:] for line in lines if line[8:] and line[:8] == _checksum(line[8:])]

    def add(self, entry: bytes) -> bool:
        """True once the entry, which has no newline, is on the disk. The file takes none before its first `clear`."""
        line, at = b"\n%b%b\n" % (_checksum(entry), entry), self._used
        if self._descriptor is None or at + len(line) > _FILE_BYTES:
            return False
        self._used += len(line)
        try:
            is_whole = os.pwrite(self._descriptor, line, at) == len(line)
            os.fdatasync(self._descriptor)
        except OSError:
            return False
        return is_whole

    def clear(self) -> None:
        """Call once the tables have every entry. A crash may bring entries back, as this is not synced."""
        with suppress(OSError):
            if self._descriptor is not None and os.fstat(self._descriptor).st_nlink:
                os.pwrite(self._descriptor, bytes(self._used), 0)
            else:
                self.close()
                self._descriptor = self._open()
            self._used = 0

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _open(self) -> int:
        descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, bytes(_FILE_BYTES))
            sync_directory(self._path.parent)
        except OSError:
            os.close(descriptor)
            raise
        return descriptor


def _checksum(entry: bytes) -> bytes:
    return b"%08x" % crc32(entry)
