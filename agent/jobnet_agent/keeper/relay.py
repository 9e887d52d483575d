"""Carries each job's output from its pipe to its file.

A job cannot have the file itself: `> /dev/stderr` would open it anew and empty it. The job's end of the
pipe is open for reading too, so the death of a keeper never sends it SIGPIPE, and the next keeper can
recognise the pipe and take it over.
"""

import fcntl
import os
import resource
import select
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from jobnet.model.messages import OUTPUT_LOST, TAIL_BYTES
from jobnet_agent.state.folder import StateFolder

_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_CLOEXEC
_READ = os.O_RDONLY | os.O_NONBLOCK | os.O_CLOEXEC
_READ_BYTES = 64 * 1024
_READS_TO_EMPTY = 17  # A pipe holds at most 1 MiB. What comes after that is a background child's.


@dataclass(slots=True)
class _Stream:
    attempt: str
    pipe: int
    has_file: bool = False
    unwritten: int = 0
    error: str = ""


class Relay:
    def __init__(self, folder: StateFolder) -> None:
        self._folder = folder
        self._ready = select.epoll()
        self._by_attempt: dict[str, _Stream] = {}
        self._by_pipe: dict[int, _Stream] = {}
        self._descriptor_limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        self.max_output: int | None = None
        self.warnings: list[str] = []
        """For the agent's log."""

    def fileno(self) -> int:
        """Readable while there is something to `pump`."""
        return self._ready.fileno()

    @contextmanager
    def pipe_for(self, attempt: str) -> Iterator[int]:
        """Make the attempt's pipe, and lend the job's end of it for as long as it takes to start the job."""
        ours, only_writes = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        try:
            pipe = self._add(_Stream(attempt, ours))
            theirs = os.open(f"/proc/self/fd/{pipe}", os.O_RDWR | os.O_CLOEXEC)
            try:
                yield theirs
            finally:
                os.close(theirs)
        except BaseException:
            self.release(attempt)
            raise
        finally:
            os.close(only_writes)

    def take_over(self, attempt: str, held_at: str | None) -> None:
        """Carry on a dead keeper's copying. `held_at` is the path under /proc at which the job has its pipe open."""
        self._by_attempt[attempt] = _Stream(attempt, -1, has_file=True)
        if held_at:
            with suppress(OSError):
                self._add(_Stream(attempt, os.open(held_at, _READ), has_file=True))

    def pump(self) -> None:
        for pipe, _ in self._ready.poll(0):
            self._copy(self._by_pipe[pipe])

    def finish(self, attempt: str) -> bytes:
        """Copy what is left once the attempt's shell has ended, and return the tail of its output."""
        stream = self._by_attempt[attempt]
        for _ in range(_READS_TO_EMPTY):
            if stream.pipe < 0 or not self._copy(stream):
                break
        if stream.pipe >= 0:
            self._hand_to_cat(stream)
        self.release(attempt)
        tail = _read_tail(self._folder.output(attempt)) if stream.has_file else b""
        if stream.unwritten:
            tail += OUTPUT_LOST + f"{stream.unwritten:,} bytes could not be written: {stream.error}.\n".encode()
        return tail[-TAIL_BYTES:]

    def release(self, attempt: str) -> None:
        if stream := self._by_attempt.pop(attempt, None):
            self._close(stream)

    def _add(self, stream: _Stream) -> int:
        """Watch the stream's pipe. Returns its descriptor, which may have moved to make room for others."""
        soft, hard = self._descriptor_limits
        if len(self._by_pipe) >= soft // 2 and soft != hard:
            stream.pipe = _moved_above(stream.pipe, soft, hard)
        self._by_attempt[stream.attempt] = self._by_pipe[stream.pipe] = stream
        self._ready.register(stream.pipe, select.EPOLLIN)
        return stream.pipe

    def _close(self, stream: _Stream) -> None:
        if self._by_pipe.pop(stream.pipe, None):
            self._ready.unregister(stream.pipe)
            os.close(stream.pipe)
            stream.pipe = -1

    def _copy(self, stream: _Stream) -> bool:
        """False if there was nothing to read. The stream is closed once no process can write to it."""
        try:
            data = os.read(stream.pipe, _READ_BYTES)
        except BlockingIOError:
            return False
        if not data:
            self._close(stream)
            return False
        try:
            with self._file(stream) as file:
                while data:
                    data = data[os.write(file, data) :]
        except OSError as error:
            # The job goes on: to hold it up would keep the very job that frees the disk from ending.
            if not stream.unwritten:
                self.warnings.append(f"{stream.attempt} is losing output: {error.strerror}.")
            stream.unwritten, stream.error = stream.unwritten + len(data), str(error.strerror)
        return True

    @contextmanager
    def _file(self, stream: _Stream) -> Iterator[int]:
        path = self._folder.output(stream.attempt)
        try:
            file = os.open(path, _APPEND, 0o600)
        except FileNotFoundError:
            Path(path).parent.mkdir(0o700, parents=True, exist_ok=True)
            file = os.open(path, _APPEND, 0o600)
        stream.has_file = True
        try:
            yield file
        finally:
            os.close(file)

    def _hand_to_cat(self, stream: _Stream) -> None:
        """A background child may outlive any keeper, so its output gets a reader that ends when it does."""
        environment = os.environ | {"LOG": self._folder.output(stream.attempt)}
        with suppress(OSError), self._file(stream):
            pass  # Makes the file, if the disk has room. If not, the output is still read, so that the child goes on.
        os.set_blocking(stream.pipe, True)
        command = ["sh", "-c", 'exec 2> /dev/null; cat >> "$LOG" || exec cat > /dev/null']
        with suppress(OSError), _below_limit(stream.pipe) as pipe:
            os.posix_spawn("/bin/sh", command, environment, file_actions=[(os.POSIX_SPAWN_DUP2, pipe, 0)], setsid=True)


def _moved_above(descriptor: int, soft: int, hard: int) -> int:
    """The limit on open files is raised only for a moment, as jobs would inherit it."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, soft)
    finally:
        os.close(descriptor)
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@contextmanager
def _below_limit(descriptor: int) -> Iterator[int]:
    """A copy, because posix_spawn refuses one that was moved above the limit."""
    copy = os.dup(descriptor)
    try:
        yield copy
    finally:
        os.close(copy)


def _read_tail(path: str) -> bytes:
    try:
        with Path(path).open("rb", buffering=0) as file:
            return os.pread(file.fileno(), TAIL_BYTES, max(0, os.fstat(file.fileno()).st_size - TAIL_BYTES))
    except OSError:
        return b""
