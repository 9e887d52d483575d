"""The running processes that a keeper answers for: reaping them, timing them out, and killing their sessions.

Most are the keeper's own children. The rest are orphans, whose keeper died: those can be killed, but not reaped.
"""

import os
import signal
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from heapq import heapify, heappop, heappush

from jobnet.model.messages import Ended
from jobnet.model.states import Reason
from jobnet_agent.keeper import procfs
from jobnet_agent.keeper.journal_writer import JournalWriter
from jobnet_agent.keeper.outputs import take_outputs
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.state.journal import StartRecord

GRACE_MS = 10_000
POLL_MS = 200
_MOMENT_MS = 50
_GONE = "Its process vanished with no exit code, as in a reboot."


@dataclass(slots=True, eq=False)
class RunningProcess:
    """One attempt's shell, and all else in that shell's session."""

    attempt: str
    start: StartRecord
    pid: int | None
    """Of its shell, which is also its session's id."""
    outputs_file: str | None = None
    outputs: tuple[str, ...] = ()
    is_orphan: bool = False
    shell_ended: bool = False
    exit_code: int | None = None
    kill_reason: Reason | None = None
    """Set once it is to be killed."""
    kill_at_ms: int | None = None
    """When to send KILL. Set once TERM has been sent."""


class RunningProcesses:
    def __init__(self, relay: Relay, writer: JournalWriter) -> None:
        self._relay = relay
        self._writer = writer
        self.grace_ms = GRACE_MS
        self.by_attempt: dict[str, RunningProcess] = {}
        self._children: dict[int, RunningProcess] = {}
        self._orphans: set[RunningProcess] = set()
        self._being_killed: set[RunningProcess] = set()
        self._young: deque[RunningProcess] = deque()
        self._deadlines: list[tuple[int, str]] = []
        self._poll_at_ms = 0

    def add_child(self, process: RunningProcess) -> None:
        assert process.pid
        self._children[process.pid] = process
        self._young.append(process)
        self._add(process)

    def add_orphan(self, process: RunningProcess) -> None:
        """Adopt a dead keeper's process. Its exit code is beyond reach, but it keeps its slot while it runs."""
        process.is_orphan = True
        self._relay.take_over(process.attempt, procfs.two_way_pipe(process.pid) if process.pid else None)
        self._orphans.add(process)
        self._add(process)
        self._poll_at_ms = 0
        if process.kill_reason:
            self._being_killed.add(process)

    def release_orphans(self) -> None:
        """Leave the orphans to the next keeper, which finds them in the journal as this one did."""
        for process in [process for process in self.by_attempt.values() if process.is_orphan]:
            del self.by_attempt[process.attempt]
            self._being_killed.discard(process)
            self._relay.release(process.attempt)
        self._orphans.clear()

    def kill(self, process: RunningProcess, reason: Reason) -> None:
        """Mark it for `enforce`, which sends TERM, and KILL after the grace. The first reason stands."""
        if not process.kill_reason:
            process.kill_reason, self._poll_at_ms = reason, 0
            self._being_killed.add(process)
            self._writer.note_kill(process.attempt, reason)

    def next_wake_ms(self) -> int | None:
        times = [self._poll_at_ms] if self._being_killed or self._orphans else []
        if self._young:
            times.append(self._young[0].start.started_ms + _MOMENT_MS)
        if self._deadlines:
            times.append(self._deadlines[0][0])
        return min(times, default=None)

    def reap(self) -> Iterator[Ended]:
        for pid, code in _ended_children():
            if not (process := self._children.pop(pid, None)):
                continue  # One of the relay's.
            process.shell_ended, process.exit_code = True, code if code >= 0 else 128 - code
            if process.kill_at_ms is None:
                process.kill_reason = None  # It ended by itself before any signal was sent.
                yield self._finish(process)
            else:
                self._poll_at_ms = min(self._poll_at_ms, procfs.uptime_ms() + 10)

    def lasting(self, now_ms: int) -> Iterator[RunningProcess]:
        """Journal and yield the shells that have just outlived a moment. Shorter jobs are spared that extra write."""
        young = self._young
        while young and (young[0].shell_ended or young[0].start.started_ms + _MOMENT_MS <= now_ms):
            if not (process := young.popleft()).shell_ended and process.pid:
                process.start.shell = procfs.identify(process.pid)
                self._writer.note_start(process.attempt, process.start)
                yield process

    def enforce(self, now_ms: int) -> Iterator[Ended]:
        """Time jobs out, signal those being killed, and end those of which nothing is left."""
        while self._deadlines and self._deadlines[0][0] <= now_ms:
            if process := self.by_attempt.get(heappop(self._deadlines)[1]):
                self.kill(process, Reason.TIMEOUT)
        if now_ms < self._poll_at_ms or not (self._being_killed or self._orphans):
            return
        self._poll_at_ms = now_ms + POLL_MS
        for process in list(self._orphans):
            if not (shell := process.start.shell) or not procfs.is_alive(shell):
                process.shell_ended = True
                self._orphans.discard(process)
                if not process.kill_reason:
                    yield self._finish(process)
        sessions = procfs.members({process.pid or -1 for process in self._being_killed}) if self._being_killed else {}
        for process in list(self._being_killed):
            if pids := sessions.get(process.pid or -1):
                self._signal(process, pids, now_ms)
            elif process.shell_ended:
                yield self._finish(process)

    def _add(self, process: RunningProcess) -> None:
        self.by_attempt[process.attempt] = process
        if timeout := process.start.timeout_ms:
            if len(self._deadlines) > 2 * len(self.by_attempt) + 1000:
                self._deadlines = [entry for entry in self._deadlines if entry[1] in self.by_attempt]
                heapify(self._deadlines)
            heappush(self._deadlines, (process.start.started_ms + timeout, process.attempt))

    def _signal(self, process: RunningProcess, pids: list[int], now_ms: int) -> None:
        assert process.pid
        signals: tuple[signal.Signals, ...] = ()
        if process.kill_at_ms is None:
            process.kill_at_ms, signals = now_ms + self.grace_ms, (signal.SIGTERM, signal.SIGCONT)
        elif now_ms >= process.kill_at_ms:
            signals = (signal.SIGKILL,)
        for number in signals:
            # The shell's group as a whole, so that a child forked since the scan is not missed.
            with suppress(OSError):
                os.killpg(process.pid, number)
            for pid in pids:
                with suppress(OSError):
                    if os.getpgid(pid) != process.pid:
                        os.kill(pid, number)

    def _finish(self, process: RunningProcess) -> Ended:
        del self.by_attempt[process.attempt]
        self._being_killed.discard(process)
        tail = self._relay.finish(process.attempt)
        event = Ended(process.attempt, exit_code=process.exit_code, pid=process.pid, tail=tail)
        if process.exit_code is not None:
            event.ran_ms = procfs.uptime_ms() - process.start.started_ms
        if process.outputs_file:
            try:
                event.outputs = take_outputs(process.outputs_file, process.outputs)
            except ValueError as error:
                event.detail = str(error)
        if process.kill_reason:
            event.state, event.reason = "killed", process.kill_reason
        elif process.exit_code is None:
            event.state, event.reason, event.detail = "lost", Reason.PROCESS_GONE, _GONE
        return event


def _ended_children() -> Iterator[tuple[int, int]]:
    with suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            yield child[0], os.waitstatus_to_exitcode(child[1])
