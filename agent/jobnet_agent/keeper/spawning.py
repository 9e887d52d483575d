"""Starting jobs' processes, in order, without the keeper's loop waiting for any.

A spawn returns only once its child has reached the exec, so a thread makes that call. The loop prepares each spawn,
and takes in its result.
"""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue

from jobnet.model.messages import Attempt
from jobnet.text import printable
from jobnet_agent.keeper import launcher, libc, marks, procfs
from jobnet_agent.keeper.programs import Program, Programs
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.keeper.running_process import RunningProcess

_MOST_UNDER_WAY = 16  # Each holds descriptors. The rest wait with none.


@dataclass(slots=True)
class _Spawn:
    process: RunningProcess
    program: Program
    output: int
    """The job's end of its pipe."""


class Spawner:
    def __init__(self, programs: Programs, relay: Relay, wake: Callable[[], None]) -> None:
        self._programs, self._relay, self._wake = programs, relay, wake
        self._waiting: deque[tuple[Attempt, RunningProcess]] = deque()
        self._under_way: deque[_Spawn] = deque()
        self._for_thread: SimpleQueue[_Spawn] = SimpleQueue()
        self._from_thread: deque[tuple[int | None, str]] = deque()
        self._reports, self._reports_for_jobs = os.pipe2(os.O_CLOEXEC)
        os.set_blocking(self._reports, False)
        self._reported: dict[int, str] = {}
        threading.Thread(target=self._spawn_forever, name="spawn", daemon=True).start()

    @property
    def is_busy(self) -> bool:
        """Whether there may be a child whose pid `advance` has not given out yet."""
        return bool(self._under_way)

    def add(self, attempt: Attempt, process: RunningProcess) -> None:
        self._waiting.append((attempt, process))

    def advance(self) -> Iterator[tuple[RunningProcess, str]]:
        """Yield each process that now has its pid, or else the reason why it never will. Then begin the next."""
        while self._from_thread:
            spawn = self._under_way.popleft()
            spawn.process.pid, error = self._from_thread.popleft()
            yield spawn.process, error
        while self._waiting and len(self._under_way) < _MOST_UNDER_WAY:
            attempt, process = self._waiting.popleft()
            try:
                spawn = self._prepare(attempt, process)
            except Exception as failure:  # Whatever is wrong with one job, the keeper must live on for the others.
                yield process, _explain(failure)
            else:
                self._under_way.append(spawn)
                self._for_thread.put(spawn)

    def take_report(self, pid: int) -> str:
        """Why a process that ended with `launcher.NOT_STARTED` did not run its command. Empty if it did."""
        data = b""
        with suppress(BlockingIOError):
            while True:
                data += os.read(self._reports, 65536)
        for report in data.decode(errors="replace").split("\0"):
            sender, _, why = report.partition(" ")
            if sender.isdecimal():
                self._reported[int(sender)] = printable(why)[:2000]
        return self._reported.pop(pid, "")

    def _prepare(self, attempt: Attempt, process: RunningProcess) -> _Spawn:
        process.files = self._programs.make_files(attempt, f"{process.limit_mark:x}")
        program = self._programs.for_attempt(attempt, process.files)
        return _Spawn(process, program, self._relay.open_pipe(attempt.id))

    def _spawn_forever(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # They are for the loop.
        while True:
            try:
                self._from_thread.append((self._spawn(self._for_thread.get()), ""))
            except Exception as failure:
                self._from_thread.append((None, _explain(failure)))
            if self._for_thread.empty():
                self._wake()

    def _spawn(self, spawn: _Spawn) -> int:
        process, program, request = spawn.process, spawn.program, None
        try:
            descriptors: libc.Descriptors = ((spawn.output, 1), (spawn.output, 2))
            if program.request:
                request = libc.memory_file()
                os.pwrite(request, program.request, 0)
                descriptors += ((request, 0),)
            if program.reports:
                descriptors += ((self._reports_for_jobs, launcher.REPORTS),)
            arguments = program.arguments, program.inherited.ending_with(program.variables), descriptors
            process.start.started_ms, process.slack_mark = procfs.uptime_ms(), marks.next_slack_ns()
            return marks.start_marked(process.limit_mark, process.slack_mark, libc.spawn, *arguments)
        finally:
            # Here and not in the loop, or the next child would hold this job's pipe, like a background writer.
            os.close(spawn.output)
            if request is not None:
                os.close(request)


def _explain(failure: Exception) -> str:
    if isinstance(failure, OSError):
        where = f" ({failure.filename})" if failure.filename else ""
        why = f"Cannot start its process: {failure.strerror}{where}."
    else:
        why = str(failure) if isinstance(failure, ValueError) else f"Cannot start its process: {failure!r}."
    return printable(why)[:2000]
