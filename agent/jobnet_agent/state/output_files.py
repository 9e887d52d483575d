"""How an attempt's output lies on the disk, and how it is kept within its bounds.

Its head is in one file, which for most attempts is all of it. What follows the head goes in *parts*: files in a folder
beside it, each named by the offset at which it begins. The middle is left out by deleting the oldest parts, so every
byte that is kept keeps its offset, and a reader can follow the output and count what is missing.
"""

import errno
import os
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jobnet.model.messages import TAIL_BYTES
from jobnet_agent.state.folder import StateFolder, disk_bytes, free_bytes, journal_reserve

_DEFAULT_MAX_OUTPUT = 2**30
_SMALL_PART_BYTES = 64 * 1024
_MOST_PARTS = 16
_MOST_READS = 20
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_CLOEXEC


@dataclass(slots=True)
class _Part:
    """The head, or a part after it. An empty last part only says how long the output is."""

    path: str
    start: int
    length: int = 0

    @property
    def end(self) -> int:
        return self.start + self.length


class Excerpt(NamedTuple):
    offset: int
    data: bytes
    size: int
    """Of all that the attempt has written, kept or not."""
    left_out: int
    """How much of that is not kept, from the offset that was asked for."""


def read_output(head: str, offset: int, most: int) -> Excerpt:
    """The first bytes that are kept at or after the offset, with no gap in them. Raises OSError if there is no file.

    A negative offset counts from the end, and reaches back no further than the last gap.
    """
    for _ in range(_MOST_READS - 1):
        with suppress(FileNotFoundError):  # A part can be deleted between its listing and its reading.
            return _read(head, offset, most)
    return _read(head, offset, most)


def _read(head: str, offset: int, most: int) -> Excerpt:
    with ExitStack() as held:
        parts = _find_parts(head)
        files = [(part, held.enter_context(Path(part.path).open("rb", buffering=0))) for part in parts if part.length]
        size = parts[-1].end
        asked = max(0, size + offset) if offset < 0 else min(offset, size)
        files = [(part, file) for part, file in files if part.end > asked]
        left_out = size - asked - sum(part.end - max(asked, part.start) for part, _ in files)
        if offset < 0:
            ends = {part.end for part, _ in files}
            asked = max([asked, *(part.start for part, _ in files if part.start not in ends)])
            files = [(part, file) for part, file in files if part.end > asked]
        start, data = max(asked, files[0][0].start) if files else size, b""
        for part, file in files:
            if part.start <= (at := start + len(data)) < part.end:
                data += os.pread(file.fileno(), min(most - len(data), part.end - at), at - part.start)
        return Excerpt(start, data, size, left_out)


def _find_parts(head: str) -> list[_Part]:
    """In order, the head first. The folder is listed before any size is taken, as only the last part grows."""
    starts: list[int] = []
    with suppress(FileNotFoundError):
        starts = sorted(int(file.name) for file in Path(f"{head}.end").iterdir() if file.name.isdecimal())
    parts = [_Part(head, 0), *(_Part(f"{head}.end/{start}", start) for start in starts)]
    for part in parts:
        if part.path != head or not starts or Path(head).exists():
            part.length = Path(part.path).stat().st_size
    return parts


class OutputWriter:
    """Writes one attempt's output: half of `max_output` in the head, and the latest of the rest in parts.

    The journal comes first. As the disk's free space nears the journal's reserve, the head ends and the parts become
    few and small, which leaves room for jobs that print little. Once it reaches the reserve, output is dropped.
    """

    def __init__(self, folder: StateFolder, attempt: str, max_output: int | None) -> None:
        self._disk, self._head, self._max_output = folder.path, folder.output(attempt), max_output
        self._parts = [_Part(self._head, 0)]
        self._size = 0
        self._reserve: int | None = None
        self.tail = b""
        """The true end of the output, whatever the disk took."""
        self.unwritten, self.error = 0, ""
        """How many bytes were dropped, and why."""

    def resume(self) -> None:
        """Go on from what another process has written."""
        with suppress(OSError):
            self._parts = _find_parts(self._head)
            self._size = self._parts[-1].end
            last = read_output(self._head, -TAIL_BYTES, TAIL_BYTES)
            self.tail = last.data if last.offset + len(last.data) == self._size else b""

    def write(self, data: bytes) -> None:
        """Never fails and never waits: to hold a job up would keep the very job that frees the disk from ending."""
        self.tail = (self.tail + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        try:
            while data:
                data = data[self._append(data[: self._make_room(len(data))]) :]
        except OSError as error:
            self._size += len(data)
            self.unwritten, self.error = self.unwritten + len(data), str(error.strerror)
            with suppress(OSError):
                self._begin_part(self._size)

    def finish(self) -> None:
        """If the last of the output was dropped, keep its tail after all. That may use half of the reserve."""
        if not self.unwritten or len(self._parts) == 1 or self._parts[-1].length:
            return
        with suppress(OSError):
            if free_bytes(self._disk) > (self._reserve or 0) // 2 + _SMALL_PART_BYTES:
                count = min(len(self.tail), self._size - self._parts[-2].end, (self._max_output or 0) // 4)
                self._begin_part(self._size - count)
                self._delete_oldest_parts(is_short=False)
                self._size -= count
                self.unwritten -= self._append(self.tail[len(self.tail) - count :])

    def _make_room(self, wanted: int) -> int:
        """How many bytes the last part may take now, after beginning a new one if need be."""
        if self._reserve is None or self._max_output is None:
            disk = disk_bytes(self._disk)
            self._reserve = journal_reserve(disk)
            self._max_output = self._max_output or min(_DEFAULT_MAX_OUTPUT, disk // 4)
        reserve, most, free = self._reserve, self._max_output, free_bytes(self._disk)
        is_short = free < reserve * 3 // 2
        head_bytes, part_bytes = most - most // 4 * 2, most // 4
        if is_short:
            head_bytes, part_bytes = min(head_bytes, _SMALL_PART_BYTES), min(part_bytes, _SMALL_PART_BYTES)
        parts = self._parts
        if parts[-1].end < self._size or parts[-1].length >= (part_bytes if len(parts) > 1 else head_bytes):
            self._begin_part(self._size)
        self._delete_oldest_parts(is_short)
        if free - wanted < (reserve // 2 if self._size + wanted <= TAIL_BYTES else reserve):
            raise OSError(errno.ENOSPC, "No space left on the disk, beyond what is kept for the journal")
        return (part_bytes if len(parts) > 1 else head_bytes) - parts[-1].length

    def _delete_oldest_parts(self, is_short: bool) -> None:
        """Until the last part can grow to its full size. The head and the last two parts always stay."""
        parts, most = self._parts, self._max_output or 0
        while len(parts) > 3 and (
            is_short or len(parts) > _MOST_PARTS or sum(part.length for part in parts[:-1]) + most // 4 > most
        ):
            Path(parts.pop(1).path).unlink(missing_ok=True)

    def _begin_part(self, start: int) -> None:
        part = _Part(f"{self._head}.end/{start}", start)
        if len(self._parts) > 1 and not self._parts[-1].length:
            Path(self._parts.pop().path).rename(part.path)
        else:
            os.close(_open(part.path))
        self._parts.append(part)

    def _append(self, data: bytes) -> int:
        file = _open(self._parts[-1].path)
        try:
            written = os.write(file, data)
        finally:
            os.close(file)
        self._parts[-1].length += written
        self._size += written
        return written


def _open(path: str) -> int:
    try:
        return os.open(path, _APPEND, 0o600)
    except FileNotFoundError:
        Path(path).parent.mkdir(0o700, parents=True, exist_ok=True)
        return os.open(path, _APPEND, 0o600)
