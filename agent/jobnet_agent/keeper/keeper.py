"""The keeper's loop: it obeys its agent's messages, and between them tends the processes and the journal."""

import os
import signal
import socket
import time
from itertools import groupby

import msgspec

from jobnet.model.messages import Attempt, Ended, Running
from jobnet.model.states import Reason
from jobnet_agent.keeper import procfs
from jobnet_agent.keeper.journal_writer import JournalWriter
from jobnet_agent.keeper.processes import POLL_MS, RunningProcess, RunningProcesses
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.keeper.spawning import Spawner, SpawnError
from jobnet_agent.keeper.takeover import Takeover
from jobnet_agent.link import messages
from jobnet_agent.link.connection import Link
from jobnet_agent.link.messages import FromKeeper, Hello, LogWarning, Status, ToKeeper
from jobnet_agent.link.wakeup import Wakeup
from jobnet_agent.state.folder import StateFolder, try_lock
from jobnet_agent.state.journal import EndRecord, Journal, StartRecord

_EXPIRED = "This host's record of the run has expired, so it cannot tell whether the job already ran."


class Keeper:
    def __init__(self, folder: StateFolder, end: socket.socket, throwaway: bool) -> None:
        self._folder = folder
        self._throwaway = throwaway
        self._link: Link[ToKeeper, FromKeeper] = Link(end, msgspec.json.Decoder(ToKeeper))
        # At a shutdown the jobs get TERM too, and the keeper stays to record how they end.
        self._wakeup = Wakeup(signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
        self._lock = self._wait_for_lock()
        journal = Journal(folder.journal)
        self._writer = JournalWriter(journal, self._link.send)
        self._relay = Relay(folder)
        self._processes = RunningProcesses(self._relay, self._writer)
        self._takeover = Takeover(self._writer, self._processes)
        self._spawner = Spawner(folder, self._relay, journal.host())
        self._id = procfs.identify(os.getpid())
        self._poll_at_ms = 0

    def run(self) -> None:
        self._tend()
        starts = self._takeover.watched | {a: process.start for a, process in self._processes.by_attempt.items()}
        self._link.send(Hello({attempt: start.class_name for attempt, start in starts.items()}))
        while self._link.is_open or self._processes.by_attempt or self._writer.due_ms:
            if self._wakeup.wait(self._link, self._idle_s(), self._relay.fileno()):
                self._obey(self._link.receive())
                if not self._link.is_open:
                    self._take_leave()
            self._tend()

    def _wait_for_lock(self) -> int:
        path, waited = self._folder.keeper_lock, 0
        while (lock := try_lock(path)) is None:
            if (waited := waited + 1) == 100:
                self._link.send(LogWarning(f"Waiting for the last agent's keeper to let go of {path}."))
            if self._wakeup.wait(self._link, 0.02) and not self._link.receive() and not self._link.is_open:
                raise SystemExit
        return lock

    def _idle_s(self) -> float | None:
        polls = self._takeover.watched or not self._link.is_open
        times = [self._processes.next_wake_ms(), self._writer.due_ms, self._poll_at_ms if polls else None]
        soonest = min((at for at in times if at is not None), default=None)
        return None if soonest is None else max(0, soonest - procfs.uptime_ms()) / 1000

    def _tend(self) -> None:
        self._relay.pump()
        for event in self._processes.reap():
            self._end(event)
        while self._relay.warnings:
            self._link.send(LogWarning(self._relay.warnings.pop()))
        now_ms = procfs.uptime_ms()
        if now_ms >= self._poll_at_ms:
            self._poll_at_ms = now_ms + POLL_MS
            self._poll_journal()
        for event in self._processes.enforce(now_ms):
            self._end(event)
        for process in self._processes.lasting(now_ms):
            self._link.send(Status(Running(process.attempt, process.pid)))
        if self._writer.due_ms and now_ms >= self._writer.due_ms:
            self._link.flush()
            self._writer.write()

    def _poll_journal(self) -> None:
        """Read what other keepers have written: ends if this keeper is the current one, and kills if it is not."""
        if self._takeover.watched:
            for end in self._takeover.poll():
                self._send_end(end)
        if not self._link.is_open:
            for attempt, reason in self._writer.journal.kill_reasons().items():
                if reason and (process := self._processes.by_attempt.get(attempt)):
                    self._processes.kill(process, Reason(reason))

    def _take_leave(self) -> None:
        """The agent is gone. Orphans pass to the next keeper, and this one's own children stay with it."""
        self._takeover.watched.clear()
        self._processes.release_orphans()
        if not self._writer.write():
            self._writer.forget_unstarted()
        os.close(self._lock)
        if self._throwaway:
            self._processes.grace_ms = 1000
            for process in self._processes.by_attempt.values():
                process.kill_at_ms = process.kill_at_ms and 1
                self._processes.kill(process, Reason.REQUESTED)

    def _obey(self, received: list[ToKeeper]) -> None:
        """Messages are obeyed in order, but a row of spawns is started together."""
        for _, alike in groupby(received, type):
            attempts = []
            for message in alike:
                match message:
                    case messages.Spawn(attempt):
                        attempts.append(attempt)
                    case messages.End(ended) if not self._writer.known([ended.attempt]):
                        self._end(ended)
                    case messages.End(Ended(attempt_id)) | messages.Recall(attempt_id):
                        self._recall(attempt_id)
                    case messages.Stop(ended):
                        self._stop(ended)
                    case messages.Checkpoint():
                        self._writer.note_checkpoint(message)
            if attempts:
                self._start(attempts)

    def _start(self, attempts: list[Attempt]) -> None:
        """Journal the starts in one sync, and only then spawn. A crash in between loses them, and repeats none."""
        known = self._writer.known([attempt.id for attempt in attempts])
        for attempt_id in known:
            self._recall(attempt_id)
        fresh = {attempt.id: attempt for attempt in attempts if attempt.id not in known}.values()
        assert self._id
        now_ms = procfs.uptime_ms()
        starts = {a.id: StartRecord(a.class_name, procfs.boot_id(), self._id, now_ms, a.timeout_ms) for a in fresh}
        journalled = self._writer.write(starts)
        for attempt, start in zip(fresh, starts.values(), strict=True):
            try:
                if not journalled:
                    raise SpawnError(f"Cannot record its start in {self._folder.journal}: {self._writer.error}.")
                start.started_ms = procfs.uptime_ms()
                pid, outputs_file = self._spawner.spawn(attempt)
            except SpawnError as error:
                self._end(Ended(attempt.id, "failed_to_start", Reason.SPAWN_ERROR, str(error)[:2000]))
            else:
                self._processes.add_child(RunningProcess(attempt.id, start, pid, outputs_file, attempt.outputs))

    def _stop(self, ended: Ended) -> None:
        attempt_id, kills = ended.attempt, ended.state == "killed"
        if process := self._processes.by_attempt.get(attempt_id):
            if kills:
                self._processes.kill(process, Reason.REQUESTED)
        elif attempt_id in self._takeover.watched:
            if kills:
                self._writer.note_kill(attempt_id, Reason.REQUESTED)
        elif not self._writer.known([attempt_id]):
            self._writer.note_end(ended)
        elif (end := self._writer.end_of(attempt_id)) and end.event.pid:
            self._send_end(end)  # Whoever stopped it may not know that it ran.

    def _recall(self, attempt_id: str) -> None:
        if process := self._processes.by_attempt.get(attempt_id):
            self._link.send(Status(Running(attempt_id, process.pid)))
        elif start := self._takeover.watched.get(attempt_id):
            self._link.send(Status(Running(attempt_id, start.shell.pid if start.shell else None)))
        elif end := self._writer.end_of(attempt_id):
            self._send_end(end)
        else:
            self._end(Ended(attempt_id, "lost", Reason.PROCESS_GONE, _EXPIRED))

    def _end(self, event: Ended) -> None:
        self._send_end(self._writer.note_end(event))

    def _send_end(self, end: EndRecord) -> None:
        ended_ms = end.uptime_ms
        if end.boot != procfs.boot_id():  # Only the wall clock spans a reboot.
            ended_ms = procfs.uptime_ms() - int((time.time() - end.at) * 1000)
        self._link.send(Status(end.event, ended_ms))
