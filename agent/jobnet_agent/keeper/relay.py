"""Carries each job's output from its pipe to its file.

A job cannot have the file itself: `> /dev/stderr` would open it anew and empty it. The job's end of the
pipe is open for reading too, so the death of a keeper never sends it SIGPIPE, and the next keeper can
recognise the pipe and take it over.
"""

import fcntl
import os
import resource
import select
from contextlib import suppress
from dataclasses import dataclass

from jobnet.model.messages import OUTPUT_LOST, TAIL_BYTES
from jobnet_agent.keeper.copier_process import CopierProcess
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.output_files import OutputWriter

_READ = os.O_RDONLY | os.O_NONBLOCK | os.O_CLOEXEC
_READ_BYTES = 64 * 1024
_READS_TO_EMPTY = 17  # A pipe holds at most 1 MiB. What comes after that is a background child's.


@dataclass(slots=True)
class _Stream:
    attempt: str
    pipe: int
    is_resumed: bool = False
    output: OutputWriter | None = None
    """Made once there is something to write."""


class Relay:
    def __init__(self, folder: StateFolder) -> None:
        self._folder = folder
        self._ready = select.epoll()
        self._by_attempt: dict[str, _Stream] = {}
        self._by_pipe: dict[int, _Stream] = {}
        self._descriptor_limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._copier = CopierProcess(folder)
        self.max_output: int | None = None
        """For the attempts that have written nothing yet. None takes the default."""
        self.warnings: list[str] = []
        """For the agent's log."""

    def fileno(self) -> int:
        """Readable while there is something to `pump`."""
        return self._ready.fileno()

    def open_pipe(self, attempt: str) -> int:
        """Make the attempt's pipe. Returns the job's end, which the caller closes once it has started the job."""
        ours, only_writes = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        try:
            pipe = self._add(_Stream(attempt, ours))
            return os.open(f"/proc/self/fd/{pipe}", os.O_RDWR | os.O_CLOEXEC)
        except OSError:
            self.release(attempt)
            raise
        finally:
            os.close(only_writes)

    def take_over(self, attempt: str, held_at: str | None) -> None:
        """Carry on a dead keeper's copying. `held_at` is the path under /proc at which the job has its pipe open."""
        self._by_attempt[attempt] = _Stream(attempt, -1, is_resumed=True)
        if held_at:
            with suppress(OSError):
                self.adopt(attempt, os.open(held_at, _READ))

    def adopt(self, attempt: str, pipe: int) -> None:
        """Copy from a pipe that another process has been reading."""
        self._add(_Stream(attempt, pipe, is_resumed=True))

    def release_closed(self) -> bool:
        """Forget the attempts whose pipes no process can write to any more. True if others are left."""
        for stream in [stream for stream in self._by_attempt.values() if stream.pipe < 0]:
            self.finish(stream.attempt)
        return bool(self._by_attempt)

    def pump(self) -> None:
        for pipe, _ in self._ready.poll(0):
            self._copy(self._by_pipe[pipe])

    def finish(self, attempt: str) -> bytes:
        """Copy what is left once the attempt's shell has ended, and return the tail of its output."""
        stream = self._by_attempt[attempt]
        self._empty(stream)
        output = self._output(stream) if stream.is_resumed else stream.output
        if output:
            output.finish()
        if stream.pipe >= 0:
            try:
                self._copier.hand_over(attempt, stream.pipe, self.max_output)
            except OSError as error:
                self.warnings.append(f"{attempt} has left processes whose output cannot be read: {error.strerror}.")
        self.release(attempt)
        tail = output.tail if output else b""
        if output and output.unwritten:
            tail += OUTPUT_LOST + f"{output.unwritten:,} bytes could not be written: {output.error}.\n".encode()
        return tail[-TAIL_BYTES:]

    def release(self, attempt: str) -> None:
        if stream := self._by_attempt.pop(attempt, None):
            self._close(stream)

    def make_room(self, descriptor: int) -> int:
        """Returns the number to use for a descriptor that lasts as long as a job. Many would crowd out all others."""
        soft, hard = self._descriptor_limits
        is_crowded = len(self._by_pipe) >= soft // 8 and soft != hard
        return _moved_above(descriptor, soft, hard) if is_crowded else descriptor

    def _add(self, stream: _Stream) -> int:
        """Watch the stream's pipe. Returns its descriptor, which may have moved."""
        stream.pipe = self.make_room(stream.pipe)
        self._by_attempt[stream.attempt] = self._by_pipe[stream.pipe] = stream
        self._ready.register(stream.pipe, select.EPOLLIN)
        return stream.pipe

    def _close(self, stream: _Stream) -> None:
        if self._by_pipe.pop(stream.pipe, None):
            self._ready.unregister(stream.pipe)
            os.close(stream.pipe)
            stream.pipe = -1

    def _empty(self, stream: _Stream) -> None:
        for _ in range(_READS_TO_EMPTY):
            if stream.pipe < 0 or not self._copy(stream):
                break

    def _copy(self, stream: _Stream) -> bool:
        """False if there was nothing to read. The stream is closed once no process can write to it."""
        try:
            data = os.read(stream.pipe, _READ_BYTES)
        except BlockingIOError:
            return False
        if not data:
            self._close(stream)
            return False
        output = self._output(stream)
        was_whole = not output.unwritten
        output.write(data)
        if was_whole and output.unwritten:
            self.warnings.append(f"{stream.attempt} is losing output: {output.error}.")
        return True

    def _output(self, stream: _Stream) -> OutputWriter:
        if not stream.output:
            stream.output = OutputWriter(self._folder, stream.attempt, self.max_output)
            if stream.is_resumed:
                stream.output.resume()
        return stream.output


def _moved_above(descriptor: int, soft: int, hard: int) -> int:
    """The limit on open files is raised only for a moment, as jobs would inherit it."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, soft)
    finally:
        os.close(descriptor)
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
