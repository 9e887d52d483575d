"""The running processes that a keeper answers for: reaping them, timing them out, and finding when they are over.

Most are the keeper's own children. The rest are orphans, whose keeper died: those can be killed, but not reaped.
"""

import os
import resource
import signal
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from jobnet.model.messages import Attempt, Ended
from jobnet.model.states import Reason
from jobnet_agent.keeper import procfs
from jobnet_agent.keeper.journal_writer import JournalWriter
from jobnet_agent.keeper.killing import Kill, survey
from jobnet_agent.keeper.launcher import NOT_ALLOWED, NOT_STARTED
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.keeper.running_process import RunningProcess
from jobnet_agent.keeper.spawning import Spawner
from jobnet_agent.state.journal import StartRecord

GRACE_MS = 10_000
POLL_MS = 200
_MOMENT_MS = 50

_SHUTDOWN_CODES = {128 + number for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGKILL)}
_DOUBT_MS = 1000
"""A shutdown signals processes one by one. So an end with one of its codes waits this long for the keeper's turn."""
_SHUT_DOWN = "Its host shut down while it ran."


class _Exit(NamedTuple):
    pid: int
    code: int
    usage: resource.struct_rusage


class RunningProcesses:
    def __init__(self, spawner: Spawner, relay: Relay, writer: JournalWriter) -> None:
        self._spawner, self._relay, self._writer = spawner, relay, writer
        self.grace_ms = GRACE_MS
        self.by_attempt: dict[str, RunningProcess] = {}
        self.failed_kills: list[Kill] = []
        self._children: dict[int, RunningProcess] = {}
        self._orphans: set[RunningProcess] = set()
        self._kills: dict[RunningProcess, Kill] = {}
        self._young: deque[RunningProcess] = deque()
        self._in_doubt: deque[tuple[int, RunningProcess]] = deque()
        self._deadlines: list[tuple[int, str]] = []
        self._poll_at_ms = 0

    def start(self, attempt: Attempt, start: StartRecord) -> None:
        """It counts as running at once. Its process is made by `spawn_some`."""
        process = RunningProcess(attempt.id, start, outputs=attempt.outputs, lists=attempt.lists)
        self.by_attempt[attempt.id] = process
        self._spawner.add(attempt, process)

    def add_orphan(self, process: RunningProcess) -> None:
        """Adopt a dead keeper's process. Its exit code is beyond reach, but it keeps its slot while it runs."""
        process.is_orphan = True
        self._relay.take_over(process.attempt, procfs.two_way_pipe(process.pid) if process.pid else None)
        self.by_attempt[process.attempt] = process
        self._orphans.add(process)
        self._watch(process)
        self._poll_at_ms = 0

    def release_orphans(self) -> None:
        """Leave the orphans to the next keeper, which finds them in the journal as this one did."""
        for process in [process for process in self.by_attempt.values() if process.is_orphan]:
            del self.by_attempt[process.attempt]
            self._kills.pop(process, None)
            self._relay.release(process.attempt)
        self._orphans.clear()

    def kill(self, process: RunningProcess, reason: Reason) -> None:
        """Mark it for `enforce`, which sends TERM, and KILL after the grace. The first reason stands."""
        if not process.kill_reason and process.ended_ms is None:
            process.kill_reason = reason
            self._writer.note_kill(process.attempt, reason)
            if process.pid or process.is_orphan:
                self._begin_kill(process)

    @property
    def has_young(self) -> bool:
        """Whether a shell was running, and had not yet outlived a moment, at the last call of `lasting`."""
        return bool(self._young)

    def next_wake_ms(self) -> int | None:
        times = [self._poll_at_ms] if self._kills or self._orphans else []
        if self._young:
            times.append(self._young[0].start.started_ms + _MOMENT_MS)
        times += [queue[0][0] for queue in (self._deadlines, self._in_doubt) if queue]
        return min(times, default=None)

    def spawn_some(self) -> Iterator[Ended]:
        """Make the next processes, and yield the attempts that fail to start."""
        for process, error in self._spawner.advance():
            if not process.pid:
                yield self._fail_to_start(process, error)
            else:
                self._children[process.pid] = process
                self._young.append(process)
                self._watch(process)

    def reap(self) -> Iterator[Ended]:
        """Take note of the processes that have ended, and yield the attempts that are over."""
        exits = _ended_children()
        unknown = [ended for ended in exits if ended.pid not in self._children]
        for ended in exits:
            if (child := self._children.pop(ended.pid, None)) and (event := self._shell_ended(child, ended)):
                yield event
        if unknown and self._kills:
            owners = {member.id.pid: job for job, kill in self._kills.items() for member in kill.members}
            for ended in unknown:
                if owner := owners.get(ended.pid):
                    owner.add_usage(ended.usage)

    def lasting(self, now_ms: int) -> Iterator[RunningProcess]:
        """Journal and yield the shells that have just outlived a moment. Shorter jobs are spared that extra write."""
        young = self._young
        while young and (young[0].ended_ms is not None or young[0].start.started_ms + _MOMENT_MS <= now_ms):
            if (process := young.popleft()).ended_ms is None and process.pid:
                process.start.shell = procfs.identify(process.pid)
                self._writer.note_start(process.attempt, process.start)
                yield process

    def settle_doubts(self, now_ms: int, is_shutting_down: bool) -> Iterator[Ended]:
        """End the jobs that died of a signal which a shutdown sends: `lost` if it was one, and else by their codes."""
        while self._in_doubt and (is_shutting_down or self._in_doubt[0][0] <= now_ms):
            event = self._finish(self._in_doubt.popleft()[1])
            if is_shutting_down:
                event.state, event.reason, event.detail = "lost", Reason.PROCESS_GONE, _SHUT_DOWN
                event.exit_code, event.outputs, event.lists = None, {}, {}
            yield event

    def enforce(self, now_ms: int) -> Iterator[Ended]:
        """Time jobs out, signal those being killed, and end those of which nothing is left."""
        if now_ms >= self._poll_at_ms:  # Before the timeouts, or a job that a reboot ended long ago would get one.
            yield from self._end_vanished_orphans(now_ms)
        while self._deadlines and self._deadlines[0][0] <= now_ms:
            if process := self.by_attempt.get(heappop(self._deadlines)[1]):
                self.kill(process, Reason.TIMEOUT)
        if now_ms < self._poll_at_ms or not (self._kills or self._orphans):
            return
        if self._kills:
            survey(self._kills.values(), self.by_attempt.values())
        for process, kill in list(self._kills.items()):
            if kill.is_over(now_ms):
                yield self._finish(process)
            elif any(member.is_alive for member in kill.members):
                kill.signal(now_ms, self.grace_ms)
        self.failed_kills = [kill for kill in self._kills.values() if kill.has_failed(now_ms, self.grace_ms)]
        is_hopeless = len(self.failed_kills) == len(self._kills) and not self._orphans
        self._poll_at_ms = now_ms + POLL_MS * (5 if is_hopeless else 1)

    def _end_vanished_orphans(self, now_ms: int) -> Iterator[Ended]:
        for process in list(self._orphans):
            if not (shell := process.start.shell) or not procfs.is_alive(shell):
                process.ended_ms = now_ms
                self._orphans.discard(process)
                if not process.kill_reason:
                    yield self._finish(process)

    def _watch(self, process: RunningProcess) -> None:
        if process.kill_reason:
            self._begin_kill(process)
        elif timeout := process.start.timeout_ms:
            if len(self._deadlines) > 2 * len(self.by_attempt) + 1000:
                self._deadlines = [entry for entry in self._deadlines if entry[1] in self.by_attempt]
                heapify(self._deadlines)
            heappush(self._deadlines, (process.start.started_ms + timeout, process.attempt))

    def _begin_kill(self, process: RunningProcess) -> None:
        self._kills[process], self._poll_at_ms = Kill(process), 0

    def _shell_ended(self, process: RunningProcess, ended: _Exit) -> Ended | None:
        process.ended_ms, process.exit_code = procfs.uptime_ms(), ended.code
        process.add_usage(ended.usage)
        if ended.code == NOT_STARTED and (why := self._spawner.take_report(ended.pid)):
            return self._fail_to_start(process, why)
        if (kill := self._kills.get(process)) and kill.began_ms is not None:
            self._poll_at_ms = min(self._poll_at_ms, process.ended_ms + 10)
            return None
        self._kills.pop(process, None)
        process.kill_reason = None  # It ended by itself before any signal was sent.
        if ended.code in _SHUTDOWN_CODES:
            self._in_doubt.append((process.ended_ms + _DOUBT_MS, process))
            return None
        return self._finish(process)

    def _fail_to_start(self, process: RunningProcess, why: str) -> Ended:
        self._relay.release(process.attempt)
        self._forget(process)
        reason = Reason.NOT_ALLOWED if why.startswith(NOT_ALLOWED) else Reason.SPAWN_ERROR
        return Ended(process.attempt, "failed_to_start", reason, why.removeprefix(NOT_ALLOWED))

    def _finish(self, process: RunningProcess) -> Ended:
        event = process.result(procfs.uptime_ms(), self._relay.finish(process.attempt))
        self._forget(process)
        return event

    def _forget(self, process: RunningProcess) -> None:
        del self.by_attempt[process.attempt]
        if kill := self._kills.pop(process, None):
            self.failed_kills = [other for other in self.failed_kills if other is not kill]
        if process.ended_ms is None:  # It never had a shell, or that is stuck in the kernel.
            process.ended_ms = procfs.uptime_ms()
            self._children.pop(process.pid or 0, None)
            self._orphans.discard(process)
        if process.files:
            process.files.remove()
        if process.secrets_file is not None:
            os.close(process.secrets_file)


def _ended_children() -> list[_Exit]:
    """Jobs' shells, and any other process whose parent has left it to the keeper."""
    exits = []
    with suppress(ChildProcessError):
        while (child := os.wait4(-1, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(child[1])
            exits.append(_Exit(child[0], code if code >= 0 else 128 - code, child[2]))
    return exits
