"""The keeper's loop."""

import os
import signal
import socket
from itertools import groupby

import msgspec

from jobnet.model.messages import Attempt, Ended
from jobnet.model.states import Reason
from jobnet_agent.journal import Journal, Process
from jobnet_agent.keeper import procfs
from jobnet_agent.keeper.charges import POLL_MS, Charge, Charges
from jobnet_agent.keeper.ledger import Ledger
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.keeper.spawning import Spawner, SpawnError
from jobnet_agent.keeper.takeover import Takeover
from jobnet_agent.link import Alive, Checkpoint, Hello, Link, Order, Recall, Report, Start, Stop, Trouble
from jobnet_agent.state_folder import StateFolder, try_lock
from jobnet_agent.wakeup import Wakeup

_EXPIRED = "This host's record of the run has expired, so it cannot tell whether the job already ran."


class Keeper:
    def __init__(self, folder: StateFolder, end: socket.socket, throwaway: bool) -> None:
        self._folder = folder
        self._throwaway = throwaway
        self._link: Link[Order, Report] = Link(end, msgspec.json.Decoder(Order))
        # At a shutdown the jobs get TERM too, and the keeper stays to record how they end.
        self._wakeup = Wakeup(signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
        self._lock = self._wait_for_lock()
        journal = Journal(folder.journal)
        self._ledger = Ledger(journal, self._link)
        self._relay = Relay(folder)
        self._charges = Charges(self._relay, self._ledger)
        self._takeover = Takeover(journal, self._charges)
        self._spawner = Spawner(folder, self._relay, journal.host())
        self._id = procfs.identify(os.getpid())
        self._poll_at_ms = 0

    def run(self) -> None:
        self._tend()
        processes = self._takeover.watched | {a: charge.process for a, charge in self._charges.by_attempt.items()}
        self._link.send(Hello({attempt: process.class_name for attempt, process in processes.items()}))
        while self._link.is_open or self._charges.by_attempt or self._ledger.due_ms:
            if self._wakeup.wait(self._link, self._idle_s(), self._relay.fileno()):
                self._obey(self._link.receive())
                if not self._link.is_open:
                    self._take_leave()
            self._tend()

    def _wait_for_lock(self) -> int:
        waited = 0
        while (lock := try_lock(self._folder.keeper_lock)) is None:
            if (waited := waited + 1) == 100:
                self._link.send(
                    Trouble(f"Waiting for the last agent's keeper to let go of {self._folder.keeper_lock}.")
                )
            if self._wakeup.wait(self._link, 0.02) and not self._link.receive() and not self._link.is_open:
                raise SystemExit
        return lock

    def _idle_s(self) -> float | None:
        polls = self._takeover.watched or not self._link.is_open
        times = [self._charges.next_wake_ms(), self._ledger.due_ms, self._poll_at_ms if polls else None]
        soonest = min((time for time in times if time is not None), default=None)
        return None if soonest is None else max(0, soonest - procfs.uptime_ms()) / 1000

    def _tend(self) -> None:
        self._relay.pump()
        for event in self._charges.reap():
            self._end(event)
        while self._relay.troubles:
            self._link.send(Trouble(self._relay.troubles.pop()))
        now_ms = procfs.uptime_ms()
        if now_ms >= self._poll_at_ms:
            self._poll_at_ms = now_ms + POLL_MS
            self._poll_journal()
        for event in self._charges.enforce(now_ms):
            self._end(event)
        for charge in self._charges.lasting(now_ms):
            self._link.send(Alive(charge.attempt, charge.pid))
        if self._ledger.due_ms and now_ms >= self._ledger.due_ms:
            self._link.flush()
            self._ledger.write()

    def _poll_journal(self) -> None:
        """Keepers of different agents meet only there."""
        if self._takeover.watched:
            for result in self._takeover.poll():
                self._link.send(result)
        if not self._link.is_open:
            for attempt, reason in self._ledger.journal.unfinished_stops().items():
                if reason and (charge := self._charges.by_attempt.get(attempt)):
                    self._charges.stop(charge, Reason(reason))

    def _take_leave(self) -> None:
        """The agent is gone. Orphans pass to the next keeper, and this one's own children stay with it."""
        self._takeover.watched.clear()
        self._charges.release_orphans()
        if not self._ledger.write():
            self._ledger.forget_unstarted()
        os.close(self._lock)
        if self._throwaway:
            self._charges.grace_ms = 1000
            for charge in self._charges.by_attempt.values():
                charge.kill_at_ms = charge.kill_at_ms and 1
                self._charges.stop(charge, Reason.REQUESTED)

    def _obey(self, orders: list[Order]) -> None:
        for _, alike in groupby(orders, type):
            jobs = []
            for order in alike:
                match order:
                    case Start(job):
                        jobs.append(job)
                    case Stop(outcome):
                        self._stop(outcome)
                    case Recall(attempt):
                        self._recall(attempt)
                    case Checkpoint():
                        self._ledger.note_checkpoint(order)
            if jobs:
                self._start(jobs)

    def _start(self, jobs: list[Attempt]) -> None:
        """One sync of the journal covers them all."""
        known = self._ledger.known([job.id for job in jobs])
        for attempt in known:
            self._recall(attempt)
        fresh = {job.id: job for job in jobs if job.id not in known}
        assert self._id
        now_ms = procfs.uptime_ms()
        starts = {
            a: Process(job.class_name, procfs.boot_id(), self._id, now_ms, job.timeout_ms) for a, job in fresh.items()
        }
        journalled = self._ledger.write(starts)
        for attempt, job in fresh.items():
            try:
                if not journalled:
                    raise SpawnError(f"Cannot record its start in {self._folder.journal}: {self._ledger.error}.")
                starts[attempt].started_ms = procfs.uptime_ms()
                pid, values_file = self._spawner.spawn(job)
            except SpawnError as error:
                self._end(Ended(attempt, "failed_to_start", Reason.SPAWN_ERROR, str(error)[:2000]))
            else:
                self._charges.add_child(Charge(attempt, starts[attempt], pid, values_file, job.outputs))

    def _stop(self, outcome: Ended) -> None:
        attempt, kills = outcome.attempt, outcome.state == "killed"
        if charge := self._charges.by_attempt.get(attempt):
            if kills:
                self._charges.stop(charge, Reason.REQUESTED)
        elif attempt in self._takeover.watched:
            if kills:
                self._ledger.note_stop(attempt, Reason.REQUESTED)
                self._takeover.to_kill.add(attempt)
        elif not self._ledger.known([attempt]):
            self._ledger.note_result(outcome)
        elif (result := self._ledger.result(attempt)) and result.event.pid:
            self._link.send(result)  # Whoever withdrew it may not know that it ran.

    def _recall(self, attempt: str) -> None:
        if charge := self._charges.by_attempt.get(attempt):
            self._link.send(Alive(attempt, charge.pid))
        elif process := self._takeover.watched.get(attempt):
            self._link.send(Alive(attempt, process.shell.pid if process.shell else None))
        elif result := self._ledger.result(attempt):
            self._link.send(result)
        else:
            self._end(Ended(attempt, "lost", Reason.PROCESS_GONE, _EXPIRED))

    def _end(self, event: Ended) -> None:
        self._link.send(self._ledger.note_result(event))
