"""Starting jobs' processes in order, a few at a time, so that a long row does not hold up the keeper's loop."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from jobnet.model.messages import Attempt
from jobnet.text import printable
from jobnet_agent.keeper import libc, marks, procfs
from jobnet_agent.keeper.programs import Programs
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.keeper.running_process import RunningProcess
from jobnet_agent.keeper.spawn_calls import Descriptors, SpawnCall

_MOST_AT_ONCE = 32


class Spawner:
    def __init__(self, programs: Programs, relay: Relay, call: SpawnCall) -> None:
        self._programs, self._relay, self._call = programs, relay, call
        self._waiting: deque[tuple[Attempt, RunningProcess]] = deque()
        self._reports, self._reports_for_jobs = os.pipe2(os.O_CLOEXEC)
        os.set_blocking(self._reports, False)
        self._reported: dict[int, str] = {}

    @property
    def has_more(self) -> bool:
        return bool(self._waiting)

    def add(self, attempt: Attempt, process: RunningProcess) -> None:
        self._waiting.append((attempt, process))

    def advance(self) -> Iterator[tuple[RunningProcess, str]]:
        """Spawn the next few. Yields each with its pid, or else with the reason why it will never have one."""
        for _ in range(min(len(self._waiting), _MOST_AT_ONCE)):
            attempt, process = self._waiting.popleft()
            try:
                process.pid = self._spawn(attempt, process)
            except Exception as failure:  # Whatever is wrong with one job, the keeper must live on for the others.
                yield process, _explain(failure)
            else:
                yield process, ""

    def take_report(self, pid: int) -> str:
        """Why a process that ended with `launcher.NOT_STARTED` did not run its command. Empty if it did."""
        data = b""
        with suppress(BlockingIOError):
            while True:
                data += os.read(self._reports, 65536)
        for report in data.decode(errors="replace").split("\0"):
            sender, _, why = report.partition(" ")
            if sender.isdecimal():
                failure = OSError(int(why), os.strerror(int(why))) if why.isdecimal() else ValueError(why)
                self._reported[int(sender)] = _explain(failure)
        return self._reported.pop(pid, "")

    def _spawn(self, attempt: Attempt, process: RunningProcess) -> int:
        process.files = self._programs.make_files(attempt, f"{process.limit_mark:x}")
        if attempt.outputs or attempt.user or attempt.is_script:
            process.start.files = tuple(process.files)
        program = self._programs.for_attempt(attempt, process.files)
        output, request = self._relay.open_pipe(attempt.id), -1
        try:
            if program.request:
                request = libc.memory_file()
                os.pwrite(request, program.request, 0)
            process.start.started_ms, process.slack_mark = procfs.uptime_ms(), marks.next_slack_ns()
            descriptors = Descriptors(output, request, self._reports_for_jobs)
            if attempt.secrets and attempt.outputs:
                process.secrets_file = self._relay.make_room(os.dup(request))
            return self._call(program, descriptors, process.limit_mark, process.slack_mark)
        finally:
            os.close(output)
            if request >= 0:
                os.close(request)


def _explain(failure: Exception) -> str:
    if isinstance(failure, OSError):
        where = f" ({failure.filename})" if failure.filename else ""
        why = f"Cannot start its process: {failure.strerror}{where}."
    else:
        why = str(failure) if isinstance(failure, ValueError) else f"Cannot start its process: {failure!r}."
    return printable(why)[:2000]
