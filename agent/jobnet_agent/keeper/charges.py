"""The attempts that a keeper answers for: reaping them, timing them out, and killing their sessions."""

import os
import signal
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from heapq import heapify, heappop, heappush

from jobnet.model.messages import Ended
from jobnet.model.states import Reason
from jobnet_agent.journal import Process
from jobnet_agent.keeper import procfs
from jobnet_agent.keeper.ledger import Ledger
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.keeper.values import take_values

GRACE_MS = 10_000
POLL_MS = 200
_MOMENT_MS = 50
_GONE = "Its process vanished with no exit code, as in a reboot."


@dataclass(slots=True, eq=False)
class Charge:
    attempt: str
    process: Process
    pid: int | None
    """Of its shell, which is also its session's id."""
    values_file: str | None = None
    outputs: tuple[str, ...] = ()
    is_orphan: bool = False
    shell_ended: bool = False
    exit_code: int | None = None
    stop: Reason | None = None
    kill_at_ms: int | None = None
    """Set once it has had TERM."""


class Charges:
    def __init__(self, relay: Relay, ledger: Ledger) -> None:
        self._relay = relay
        self._ledger = ledger
        self.grace_ms = GRACE_MS
        self.by_attempt: dict[str, Charge] = {}
        self._children: dict[int, Charge] = {}
        self._orphans: set[Charge] = set()
        self._stopping: set[Charge] = set()
        self._young: deque[Charge] = deque()
        self._deadlines: list[tuple[int, str]] = []
        self._poll_at_ms = 0

    def add_child(self, charge: Charge) -> None:
        assert charge.pid
        self._children[charge.pid] = charge
        self._young.append(charge)
        self._add(charge)

    def add_orphan(self, charge: Charge) -> None:
        """Its keeper is dead, so its exit code is beyond reach. It keeps its slot for as long as it runs."""
        charge.is_orphan = True
        self._relay.take_over(charge.attempt, procfs.two_way_pipe(charge.pid) if charge.pid else None)
        self._orphans.add(charge)
        self._add(charge)
        self._poll_at_ms = 0
        if charge.stop:
            self._stopping.add(charge)

    def release_orphans(self) -> None:
        """Leave them to the next keeper, which finds them in the journal as this one did."""
        for charge in [charge for charge in self.by_attempt.values() if charge.is_orphan]:
            del self.by_attempt[charge.attempt]
            self._stopping.discard(charge)
            self._relay.release(charge.attempt)
        self._orphans.clear()

    def stop(self, charge: Charge, reason: Reason) -> None:
        if not charge.stop:
            charge.stop, self._poll_at_ms = reason, 0
            self._stopping.add(charge)
            self._ledger.note_stop(charge.attempt, reason)

    def next_wake_ms(self) -> int | None:
        times = [self._poll_at_ms] if self._stopping or self._orphans else []
        if self._young:
            times.append(self._young[0].process.started_ms + _MOMENT_MS)
        if self._deadlines:
            times.append(self._deadlines[0][0])
        return min(times, default=None)

    def reap(self) -> Iterator[Ended]:
        for pid, code in _ended_children():
            if not (charge := self._children.pop(pid, None)):
                continue  # One of the relay's.
            charge.shell_ended, charge.exit_code = True, code if code >= 0 else 128 - code
            if charge.kill_at_ms is None:
                charge.stop = None  # It ended by itself before any signal was sent.
                yield self._finish(charge)
            else:
                self._poll_at_ms = min(self._poll_at_ms, procfs.uptime_ms() + 10)

    def lasting(self, now_ms: int) -> Iterator[Charge]:
        """Record who has outlived a moment. Short jobs are spared the look in /proc and the extra write."""
        young = self._young
        while young and (young[0].shell_ended or young[0].process.started_ms + _MOMENT_MS <= now_ms):
            if not (charge := young.popleft()).shell_ended and charge.pid:
                charge.process.shell = procfs.identify(charge.pid)
                self._ledger.note_process(charge.attempt, charge.process)
                yield charge

    def enforce(self, now_ms: int) -> Iterator[Ended]:
        """Time jobs out, signal those being stopped, and end those of which nothing is left."""
        while self._deadlines and self._deadlines[0][0] <= now_ms:
            if charge := self.by_attempt.get(heappop(self._deadlines)[1]):
                self.stop(charge, Reason.TIMEOUT)
        if now_ms < self._poll_at_ms or not (self._stopping or self._orphans):
            return
        self._poll_at_ms = now_ms + POLL_MS
        for charge in list(self._orphans):
            if not (shell := charge.process.shell) or not procfs.is_alive(shell):
                charge.shell_ended = True
                self._orphans.discard(charge)
                if not charge.stop:
                    yield self._finish(charge)
        sessions = procfs.members({charge.pid or -1 for charge in self._stopping}) if self._stopping else {}
        for charge in list(self._stopping):
            if pids := sessions.get(charge.pid or -1):
                self._signal(charge, pids, now_ms)
            elif charge.shell_ended:
                yield self._finish(charge)

    def _add(self, charge: Charge) -> None:
        self.by_attempt[charge.attempt] = charge
        if timeout := charge.process.timeout_ms:
            if len(self._deadlines) > 2 * len(self.by_attempt) + 1000:
                self._deadlines = [entry for entry in self._deadlines if entry[1] in self.by_attempt]
                heapify(self._deadlines)
            heappush(self._deadlines, (charge.process.started_ms + timeout, charge.attempt))

    def _signal(self, charge: Charge, pids: list[int], now_ms: int) -> None:
        assert charge.pid
        signals: tuple[signal.Signals, ...] = ()
        if charge.kill_at_ms is None:
            charge.kill_at_ms, signals = now_ms + self.grace_ms, (signal.SIGTERM, signal.SIGCONT)
        elif now_ms >= charge.kill_at_ms:
            signals = (signal.SIGKILL,)
        for number in signals:
            # The shell's group as a whole, so that a child forked since the scan is not missed.
            with suppress(OSError):
                os.killpg(charge.pid, number)
            for pid in pids:
                with suppress(OSError):
                    if os.getpgid(pid) != charge.pid:
                        os.kill(pid, number)

    def _finish(self, charge: Charge) -> Ended:
        del self.by_attempt[charge.attempt]
        self._stopping.discard(charge)
        tail = self._relay.finish(charge.attempt)
        event = Ended(charge.attempt, exit_code=charge.exit_code, pid=charge.pid, tail=tail)
        if charge.exit_code is not None:
            event.ran_ms = procfs.uptime_ms() - charge.process.started_ms
        if charge.values_file:
            try:
                event.outputs = take_values(charge.values_file, charge.outputs)
            except ValueError as error:
                event.detail = str(error)
        if charge.stop:
            event.state, event.reason = "killed", charge.stop
        elif charge.exit_code is None:
            event.state, event.reason, event.detail = "lost", Reason.PROCESS_GONE, _GONE
        return event


def _ended_children() -> Iterator[tuple[int, int]]:
    with suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            yield child[0], os.waitstatus_to_exitcode(child[1])
