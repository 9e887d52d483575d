"""The keeper's writes to the journal. Starts go to the disk at once, and all else rides along or follows soon."""

import sqlite3
import time
from collections.abc import Collection, Mapping

from jobnet.model.messages import Ended
from jobnet.model.states import Reason
from jobnet_agent.journal import Journal, Process, Result
from jobnet_agent.keeper.procfs import boot_id, uptime_ms
from jobnet_agent.link import Checkpoint, Link, Order, Report, Trouble

_SOON_MS = 50
_RETRY_MS = 1000


class Ledger:
    """What cannot be written, as on a full disk, is kept in memory until it can."""

    def __init__(self, journal: Journal, link: Link[Order, Report]) -> None:
        self.journal = journal
        self._link = link
        self._processes: dict[str, Process] = {}
        self._stops: dict[str, Reason] = {}
        self._results: dict[str, Result] = {}
        self._checkpoints: list[Checkpoint] = []
        self.due_ms: int | None = None
        """When to write next. None if nothing is unwritten."""
        self.error: str | None = None

    def known(self, attempts: Collection[str]) -> set[str]:
        return self.journal.known(attempts) | self._results.keys() & attempts

    def result(self, attempt: str) -> Result | None:
        return self._results.get(attempt) or self.journal.result(attempt)

    def note_process(self, attempt: str, process: Process) -> None:
        self._processes[attempt] = process
        self._write_soon()

    def note_stop(self, attempt: str, reason: Reason) -> None:
        self._stops.setdefault(attempt, reason)
        self._write_soon()

    def note_result(self, event: Ended) -> Result:
        self._write_soon()
        return self._results.setdefault(event.attempt, Result(event, time.time(), boot_id(), uptime_ms()))

    def note_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._checkpoints.append(checkpoint)
        self._write_soon()

    def write(self, starts: Mapping[str, Process] = {}) -> bool:
        """True once the starts, and all noted before them, are on the disk."""
        try:
            self.journal.write({**self._processes, **starts}, self._stops, list(self._results.values()))
        except sqlite3.Error as error:
            if not self.error:
                self._link.send(Trouble(f"Cannot write the journal: {error}. Jobs fail to start until it can."))
            self.error, self.due_ms = str(error), uptime_ms() + _RETRY_MS
            return False
        if self.error:
            self._link.send(Trouble("The journal can be written again."))
        for checkpoint in self._checkpoints:
            self._link.send(checkpoint)
        self._processes, self._stops, self._results, self._checkpoints = {}, {}, {}, []
        self.error = self.due_ms = None
        return True

    def forget_unstarted(self) -> None:
        """The next keeper cannot see these ends and may start the jobs, whose results they would then replace."""
        self._results = {attempt: self._results[attempt] for attempt in self.journal.known(self._results)}

    def _write_soon(self) -> None:
        self.due_ms = self.due_ms or uptime_ms() + _SOON_MS
