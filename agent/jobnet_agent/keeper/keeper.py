"""The keeper's loop: it obeys its agent's messages, and between them tends the processes and the journal."""

import os
import signal
import socket
import time
from itertools import groupby

import msgspec

from jobnet.model.messages import Attempt, Ended, Running
from jobnet.model.states import Reason
from jobnet_agent.keeper import libc, procfs, spawn_calls
from jobnet_agent.keeper.journal_writer import JournalWriter
from jobnet_agent.keeper.killing import Kill, describe_failed
from jobnet_agent.keeper.processes import POLL_MS, RunningProcesses
from jobnet_agent.keeper.programs import Programs
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.keeper.spawning import Spawner
from jobnet_agent.keeper.takeover import Takeover
from jobnet_agent.link import messages
from jobnet_agent.link.connection import Link
from jobnet_agent.link.messages import FromKeeper, Hello, HostWarning, LogWarning, Status, ToKeeper
from jobnet_agent.link.wakeup import Wakeup
from jobnet_agent.state.folder import StateFolder, try_lock
from jobnet_agent.state.journal import EndRecord, Journal, StartRecord

_EXPIRED = "This host's record of the run has expired, so it cannot tell whether the job already ran."
_BATCH_ENDS, _BATCH_MS = 5, 3
"""A turn at the broker costs more than a short job. So while others may be about to end, an end waits for them."""
_SHUTDOWN_MS = 120_000
"""How long after the keeper's own TERM a shutdown may go on ending jobs. systemd allows them 90 s."""
_AGENT_GONE_MS = 3000
"""A shutdown stops the agent too. If that is still there so long after the keeper's TERM, there is no shutdown."""


class Keeper:
    def __init__(self, folder: StateFolder, end: socket.socket, max_output: int | None, throwaway: bool) -> None:
        self._folder = folder
        self._throwaway = throwaway
        self._link: Link[ToKeeper, FromKeeper] = Link(end, msgspec.json.Decoder(ToKeeper))
        # At a shutdown the jobs get TERM too, and the keeper stays to record that they are lost.
        self._wakeup = Wakeup(signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
        self._ended_children = libc.watch_children()
        self._lock = self._wait_for_lock()
        journal = Journal(folder.journal)
        self._writer = JournalWriter(journal, self._link.send)
        self._relay = Relay(folder)
        self._relay.max_output = max_output  # Jobs that are taken over may write before any `Configure` comes.
        self._programs = programs = Programs(folder.path / "scratch", journal.host())
        self._spawner = Spawner(programs, self._relay, spawn_calls.best())
        self._processes = RunningProcesses(self._spawner, self._relay, self._writer)
        self._takeover = Takeover(self._writer, self._processes)
        if not self._takeover.watched:
            programs.clear_scratch()
        libc.become_subreaper()
        self._id = procfs.identify(os.getpid())
        self._poll_at_ms = 0
        self._signalled_ms: int | None = None
        self._failed_kills_of_others: list[Kill] = []
        self._warning = ""
        self._unsent_ends: list[EndRecord] = []

    def run(self) -> None:
        self._tend()
        starts = self._takeover.watched | {a: process.start for a, process in self._processes.by_attempt.items()}
        self._link.send(Hello({attempt: start.class_name for attempt, start in starts.items()}))
        while self._link.is_open or self._processes.by_attempt or self._writer.due_ms:
            if self._wait():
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

    def _wait(self) -> bool:
        """True if the agent has said something."""
        idle_s = 0 if self._spawner.has_more else self._idle_s()
        output = () if self._unsent_ends else (self._relay.fileno(),)
        return self._wakeup.wait(self._link, idle_s, self._ended_children, *output)

    def _idle_s(self) -> float | None:
        polls = self._takeover.watched or not self._link.is_open
        times = [self._processes.next_wake_ms(), self._writer.due_ms, self._poll_at_ms if polls else None]
        if self._unsent_ends:
            times.append(self._unsent_ends[0].uptime_ms + _BATCH_MS)
        soonest = min((at for at in times if at is not None), default=None)
        return None if soonest is None else max(0, soonest - procfs.uptime_ms()) / 1000

    def _tend(self) -> None:
        for event in self._processes.spawn_some():
            self._end(event)
        self._relay.pump()
        if self._take_child_signal():
            self._unsent_ends += map(self._writer.note_end, self._processes.reap())
        while self._relay.warnings:
            self._link.send(LogWarning(self._relay.warnings.pop()))
        now_ms = procfs.uptime_ms()
        if now_ms >= self._poll_at_ms:
            self._poll_at_ms = now_ms + POLL_MS
            with self._writer.reading():
                self._poll_journal()
            self._failed_kills_of_others = self._takeover.failed_kills(now_ms)
        for event in self._processes.settle_doubts(now_ms, self._is_shutting_down(now_ms)):
            self._end(event)
        for event in self._processes.enforce(now_ms):
            self._end(event)
        self._warn(describe_failed(self._processes.failed_kills + self._failed_kills_of_others))
        for process in self._processes.lasting(now_ms):
            self._link.send(Status(Running(process.attempt, process.pid)))
        self._send_ends_if_due(now_ms)
        if self._writer.due_ms and now_ms >= self._writer.due_ms:
            self._link.flush()
            self._writer.write()

    def _send_ends_if_due(self, now_ms: int) -> None:
        ends = self._unsent_ends
        if ends and (
            len(ends) >= _BATCH_ENDS or not self._processes.has_young or now_ms >= ends[0].uptime_ms + _BATCH_MS
        ):
            for end in ends:
                self._send_end(end)
            ends.clear()

    def _take_child_signal(self) -> bool:
        """Whether a child has ended since the last call."""
        try:
            return bool(os.read(self._ended_children, 128))
        except BlockingIOError:
            return False

    def _is_shutting_down(self, now_ms: int) -> bool:
        """Stopping the agent's service leaves the keeper alone, so a TERM or HUP for the keeper is one for everyone."""
        for number in (signal.SIGTERM, signal.SIGHUP):
            if number in self._wakeup.signals:
                self._wakeup.signals.discard(number)
                self._signalled_ms = now_ms
        lasts_ms = _AGENT_GONE_MS if self._link.is_open else _SHUTDOWN_MS
        return self._signalled_ms is not None and now_ms < self._signalled_ms + lasts_ms

    def _warn(self, warning: str) -> None:
        if warning != self._warning:
            self._warning = warning
            self._link.send(HostWarning(warning))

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
        self._writer.hand_over()
        os.close(self._lock)
        if self._throwaway:
            self._processes.grace_ms = 1000
            for process in self._processes.by_attempt.values():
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
                    case messages.Position(turn, origins):
                        self._writer.note_position(turn, origins)
                    case messages.Ping():
                        self._writer.check_folder()
                        self._link.send(message)
                    case messages.Configure(max_output, secret_files):
                        self._relay.max_output, self._programs.secret_files = max_output, secret_files
            if attempts:
                self._start(attempts)

    def _start(self, attempts: list[Attempt]) -> None:
        """Journal the starts in one sync, and only then spawn. A crash in between loses them, and repeats none."""
        known = self._writer.known([attempt.id for attempt in attempts])
        for attempt_id in known:
            self._recall(attempt_id)
        fresh = {attempt.id: attempt for attempt in attempts if attempt.id not in known}.values()
        if not fresh:
            return
        assert self._id
        now_ms = procfs.uptime_ms()
        starts = {a.id: StartRecord(a.class_name, procfs.boot_id(), self._id, now_ms, a.timeout_ms) for a in fresh}
        is_journalled = self._writer.write_starts(starts)
        for attempt in fresh:
            if is_journalled:
                self._processes.start(attempt, starts[attempt.id])
            else:
                self._link.send(messages.Unstarted(attempt.id))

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
        self._link.send(Status(end.event, ended_ms - end.event.ago_ms))
