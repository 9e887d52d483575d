"""The keeper's writes to the journal.

Each write is a sync, so writes are batched. A new start is synced at once, because its process must wait for that.
Anything else is only noted. Within 50 ms one commit has it all, with the starts that went to the start file.
"""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress

from jobnet.model.messages import Ended
from jobnet.model.states import Reason
from jobnet_agent.keeper.procfs import boot_id, uptime_ms
from jobnet_agent.link.messages import Checkpoint, DiskWarning, FromKeeper, Trouble
from jobnet_agent.state import troubles
from jobnet_agent.state.journal import JOURNAL_ERRORS, EndRecord, Journal, StartRecord, Starts, is_damage

_SOON_MS = 50
_EARLY_MS = 15
"""A start that comes this shortly before a commit is due brings that forward, and so shares its sync."""
_RETRY_MS = 1000
_UNREADABLE = "This host cannot read its record of the job, so it cannot tell how the job ended."


class JournalWriter:
    """What cannot be written, as on a full disk, is kept in memory until it can. The agent is told of the trouble."""

    def __init__(self, journal: Journal, send: Callable[[FromKeeper], None]) -> None:
        self.journal = journal
        self._send = send
        self._starts = journal.uncommitted()
        """For the next commit. At first, what the last keeper left in the start file."""
        self._has_lock = True
        self.unwritten_kills: dict[str, Reason] = {}
        self._ends: dict[str, EndRecord] = {}
        self._checkpoints: list[Checkpoint] = []
        self.due_ms: int | None = None
        """When to write next. None if nothing is unwritten."""
        self.error = ""
        """The trouble that the agent was last told of."""
        self._folder = journal.path.parent
        self._is_unsure = False
        """The journal may not know all that has started. That is for good: this keeper starts nothing more."""
        if self._starts != Starts():
            self._write_soon()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Goes round each read of the journal. A failure is the host's trouble, and does not end the keeper."""
        try:
            yield
        except JOURNAL_ERRORS as error:
            self._distrust(troubles.unreadable(self._folder, error))

    def known(self, attempts: Collection[str]) -> set[str]:
        known = {attempt for attempt in attempts if attempt in self._ends or attempt in self._starts.attempts}
        with self.reading():
            known |= self.journal.known(attempts)
        return known

    def end_of(self, attempt: str) -> EndRecord | None:
        with self.reading():
            return self._ends.get(attempt) or self.journal.end_of(attempt)
        return self.note_end(Ended(attempt, "lost", Reason.PROCESS_GONE, _UNREADABLE))

    def check_folder(self) -> None:
        """Find trouble while there is nothing to write. While there is trouble, `write` looks for its end."""
        self._check_place()
        if self.error and not self._is_unsure:
            self._write_soon()
        with suppress(OSError):
            self._tell(self.error or troubles.look_for_trouble(self._folder))
            self._send(DiskWarning("" if self.error else troubles.disk_warning(self._folder)))

    def note_start(self, attempt: str, start: StartRecord) -> None:
        """Update the record of a start that is already on the disk."""
        self._starts.attempts[attempt] = start
        self._write_soon()

    def note_position(self, turn: int, origins: dict[str, str]) -> None:
        self._starts.add(Starts({}, turn, origins))
        if origins:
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

    def write_starts(self, starts: dict[str, StartRecord]) -> bool:
        """True once they are on the disk. Under trouble no start is written."""
        self._check_place()
        if self.error:
            return False
        is_due = self.due_ms and uptime_ms() >= self.due_ms - _EARLY_MS
        if is_due or not self.journal.write_quickly(Starts(starts, self._starts.turn, self._starts.origins)):
            return self.write(starts)
        self._starts.attempts |= starts
        self._write_soon()
        return True

    def write(self, starts: Mapping[str, StartRecord] = {}) -> bool:
        """Commit the starts and all that was noted before them. False if that failed."""
        self._check_place()
        noted, ends = self._starts, list(self._ends.values())
        try:
            self.journal.write({**noted.attempts, **starts}, self.unwritten_kills, ends, noted.turn, noted.origins)
            self._forget_written()
            if self.error and not self._is_unsure:
                self.journal.try_writing()
                self._tell(troubles.look_for_trouble(self._folder))
        except (OSError, *JOURNAL_ERRORS) as error:
            (self._distrust if is_damage(error) else self._tell)(troubles.unusable(self._folder, error))
            self.due_ms = None if self._is_unsure else uptime_ms() + _RETRY_MS
            return False
        return True

    def hand_over(self) -> None:
        """Call before the lock, and the start file with it, passes to the next keeper.

        Ends of attempts that never started are dropped if they cannot be written now. That keeper cannot see them and
        may start the attempts. Written later, they would replace the true ones.
        """
        if not self.write():
            with self.reading():
                started = self.journal.known(self._ends) | self._starts.attempts.keys()
                self._ends = {attempt: end for attempt, end in self._ends.items() if attempt in started}
        self._has_lock = False

    def _forget_written(self) -> None:
        for checkpoint in self._checkpoints:
            self._send(checkpoint)
        if self._has_lock and not self._is_unsure:
            self.journal.clear_start_file()
        self._starts, self.unwritten_kills, self._ends, self._checkpoints = Starts(turn=self._starts.turn), {}, {}, []
        self.due_ms = None

    def _check_place(self) -> None:
        if not self.journal.is_in_place():
            self._distrust(troubles.deleted(self._folder))

    def _distrust(self, trouble: str) -> None:
        if not self._is_unsure:
            self.error, self._is_unsure = trouble, True
            self._send(Trouble(trouble))

    def _tell(self, trouble: str) -> None:
        """The first cause stands until the trouble is over, so that a person is told once."""
        if bool(trouble) != bool(self.error) and not self._is_unsure:
            self.error = trouble
            self._send(Trouble(trouble))

    def _write_soon(self) -> None:
        self.due_ms = self.due_ms or uptime_ms() + _SOON_MS
