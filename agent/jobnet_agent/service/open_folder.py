"""The agent's hold on its state folder: the lock, the identity that it gives, and its reads of the journal."""

import os
import socket
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing, suppress
from typing import TypeVar

from msgspec.structs import replace

from jobnet.broker.agent.session import NameTaken
from jobnet.errors import InputError
from jobnet.model.claims import Claim
from jobnet.model.messages import Ended, Running
from jobnet_agent.keeper.procfs import boot_id
from jobnet_agent.state import migrations, troubles
from jobnet_agent.state.folder import StateFolder, try_lock
from jobnet_agent.state.journal import JOURNAL_ERRORS, EndRecord, Journal, is_damage

NAME_WAIT_S = 30
_LONGEST_AGO_MS = 10**12  # The manager drops a page that claims more.
T = TypeVar("T")


class OpenFolder:
    """A folder that has served before and cannot be opened is `trouble`. A new one that cannot be is a wrong option."""

    def __init__(self, folder: StateFolder, host: str, description: str) -> None:
        self._folder, self._host = folder, host
        self._held = ExitStack()
        self._journal: Journal | None = None
        self.identity = f"unusable:{socket.gethostname()}:{folder.path}:{boot_id()}"
        """What the broker knows the folder by."""
        self.trouble = ""
        self.may_heal = False
        """Whether the trouble is of a kind that may be gone when the folder is opened again."""
        try:
            self._open(description)
        except (OSError, *JOURNAL_ERRORS) as error:
            self.close()
            if not is_damage(error) and not migrations.has_stamp(folder):
                raise InputError(f"Cannot use the state folder {folder.path}: {error}.") from None
            self.trouble, self.may_heal = troubles.unusable(folder.path, error), not is_damage(error)

    def known(self, attempts: Collection[str]) -> set[str]:
        return self._read(lambda journal: journal.known(attempts)) or set()

    def last_turn(self) -> int | None:
        return self._read(Journal.last_turn)

    def runs_since(self, turn: int) -> list[tuple[str, str]]:
        return self._read(lambda journal: journal.runs_since(turn)) or []

    def attempts_of(self, run: str, after: str, most: int) -> list[Claim]:
        found = self._read(lambda journal: journal.attempts_of(run, after, most)) or []
        return [_dated(end) if end else Running(attempt) for attempt, end in found]

    def _read(self, read: Callable[[Journal], T]) -> T | None:
        try:
            return read(self._journal) if self._journal else None
        except JOURNAL_ERRORS as error:
            self.trouble = self.trouble or troubles.unreadable(self._folder.path, error)
            return None

    def close(self) -> None:
        self._journal = None
        self._held.close()

    def _open(self, description: str) -> None:
        folder = self._folder
        migrations.prepare(folder)
        self._lock(description)
        migrations.migrate(folder)
        journal = self._held.enter_context(closing(Journal(folder.journal)))
        folder_id = journal.create(self._host)
        journal.verify()
        if journal.host() != self._host:
            raise InputError(f"The state folder {folder.path} belongs to host {journal.host()}. Pass another.")
        folder.keeper_log.touch()
        # A copy of the folder, or the same one after a reboot, cannot know what was about to start.
        self._journal, self.identity = journal, f"{folder_id}:{folder.journal.stat().st_ino}:{boot_id()}"

    def _lock(self, description: str) -> None:
        path, give_up = self._folder.agent_lock, time.monotonic() + NAME_WAIT_S
        while (lock := try_lock(path)) is None:
            if time.monotonic() > give_up:
                raise NameTaken(self._host, path.read_text(errors="replace") or "another agent")
            time.sleep(0.05)
        self._held.callback(os.close, lock)
        with suppress(OSError):  # Only for the message above, and no cause to stop on a full disk.
            os.ftruncate(lock, os.write(lock, os.fsencode(description)))


def _dated(end: EndRecord) -> Ended:
    ago_ms = max(0, int((time.time() - end.at) * 1000)) + end.event.ago_ms
    return replace(end.event, ago_ms=min(ago_ms, _LONGEST_AGO_MS))
