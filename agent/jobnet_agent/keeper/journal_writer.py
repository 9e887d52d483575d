"""The keeper's writes to the journal.

Each write is a sync, so writes are batched. A new start is written at once, because its process must wait for that.
Anything else is only noted, and goes with the next start or within 50 ms.
"""

import sqlite3
import time
from collections.abc import Callable, Collection, Mapping

from jobnet.model.messages import Ended
from jobnet.model.states import Reason
from jobnet_agent.keeper.procfs import boot_id, uptime_ms
from jobnet_agent.link.messages import Checkpoint, FromKeeper, LogWarning
from jobnet_agent.state.journal import EndRecord, Journal, StartRecord

_SOON_MS = 50
_RETRY_MS = 1000


class JournalWriter:
    """What cannot be written, as on a full disk, is kept in memory until it can."""

    def __init__(self, journal: Journal, send: Callable[[FromKeeper], None]) -> None:
        self.journal = journal
        self._send = send
        self._starts: dict[str, StartRecord] = {}
        self.unwritten_kills: dict[str, Reason] = {}
        self._ends: dict[str, EndRecord] = {}
        self._checkpoints: list[Checkpoint] = []
        self.due_ms: int | None = None
        """When to write next. None if nothing is unwritten."""
        self.error: str | None = None

    def known(self, attempts: Collection[str]) -> set[str]:
        return self.journal.known(attempts) | self._ends.keys() & attempts

    def end_of(self, attempt: str) -> EndRecord | None:
        return self._ends.get(attempt) or self.journal.end_of(attempt)

    def note_start(self, attempt: str, start: StartRecord) -> None:
        """Update the record of a start that is already on the disk."""
        self._starts[attempt] = start
        self._write_soon()

    def note_kill(self, attempt: str, reason: Reason) -> None:
        self.unwritten_kills.setdefault(attempt, reason)
        self._write_soon()

    def note_end(self, event: Ended) -> EndRecord:
        self._write_soon()
        return self._ends.setdefault(event.attempt, EndRecord(event, time.time(), boot_id(), uptime_ms()))

    def note_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._checkpoints.append(checkpoint)
        self._write_soon()

    def write(self, starts: Mapping[str, StartRecord] = {}) -> bool:
        """True once the starts, and all noted before them, are on the disk."""
        try:
            self.journal.write({**self._starts, **starts}, self.unwritten_kills, list(self._ends.values()))
        except sqlite3.Error as error:
            if not self.error:
                self._send(LogWarning(f"Cannot write the journal: {error}. Jobs fail to start until it can."))
            self.error, self.due_ms = str(error), uptime_ms() + _RETRY_MS
            return False
        if self.error:
            self._send(LogWarning("The journal can be written again."))
        for checkpoint in self._checkpoints:
            self._send(checkpoint)
        self._starts, self.unwritten_kills, self._ends, self._checkpoints = {}, {}, {}, []
        self.error = self.due_ms = None
        return True

    def forget_unstarted(self) -> None:
        """Drop the unwritten ends of attempts that never started, before the lock passes to the next keeper.

        That keeper cannot see these ends and may start the attempts. Written later, they would replace the true ones.
        """
        self._ends = {attempt: self._ends[attempt] for attempt in self.journal.known(self._ends)}

    def _write_soon(self) -> None:
        self.due_ms = self.due_ms or uptime_ms() + _SOON_MS
