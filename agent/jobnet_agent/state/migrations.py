"""Brings a state folder from the format that it is in to this release's, one numbered migration at a time.

To change what the folder stores, append a function to `MIGRATIONS`, and change the journal's schema to match, as
a new folder is made from that schema and runs no migration. A migration keeps to these rules:

- Keepers of earlier releases stay until their last jobs end, and go on writing. Leave the tables, columns and paths
  that they use as they are, give a new column a default, and expect rows in the old form to appear later.
- It runs inside one transaction of the journal, for which those keepers wait. Keep it short, and do not commit
  (`executescript` does). Its changes to the journal then happen exactly once.
- After a crash it runs again from its start, so a change to any other file must be safe to repeat, and synced.
"""

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing

from jobnet.errors import InputError
from jobnet.text import printable
from jobnet_agent.state.folder import StateFolder, sync_directory
from jobnet_agent.state.journal import connect

Migration = Callable[[StateFolder, sqlite3.Connection], None]


def _allow_cut_output(folder: StateFolder, journal: sqlite3.Connection) -> None:
    """Nothing stored changes. But an output may now go on beside its file, which format 1 takes for the whole."""


def _add_turns_and_origins(folder: StateFolder, journal: sqlite3.Connection) -> None:
    """From here on a start may also be in the start file alone, where format 2 would miss it."""
    journal.execute("ALTER TABLE folder ADD COLUMN turn INTEGER NOT NULL DEFAULT 0")
    journal.execute("ALTER TABLE runs ADD COLUMN turn INTEGER NOT NULL DEFAULT 0")
    journal.execute("ALTER TABLE runs ADD COLUMN origin TEXT NOT NULL DEFAULT ''")


MIGRATIONS: Sequence[Migration] = (_allow_cut_output, _add_turns_and_origins)
"""The first leads from format 1 to format 2, and so on."""
FORMAT_VERSION = 1 + len(MIGRATIONS)
_STAMP = "format"


def prepare(folder: StateFolder) -> None:
    """Make the folder, so that it can be locked. One in a newer format is refused, with nothing in it touched."""
    _stored_format(folder, FORMAT_VERSION)
    folder.path.mkdir(0o700, parents=True, exist_ok=True)
    folder.all_output.mkdir(0o700, exist_ok=True)


def has_stamp(folder: StateFolder) -> bool:
    """Whether an agent has ever used the folder."""
    return os.access(folder.path / _STAMP, os.F_OK)


def migrate(folder: StateFolder, migrations: Sequence[Migration] = MIGRATIONS) -> None:
    """Run the migrations that the folder lacks. The caller holds the agent's lock, and has started no keeper yet."""
    newest = 1 + len(migrations)
    if (found := _stored_format(folder, newest)) == newest:
        return
    with closing(connect(folder.journal)) as journal:
        if journal.execute("SELECT 1 FROM sqlite_master").fetchall():  # A new journal has nothing to migrate.
            for number in range((found or 1) + 1, newest + 1):
                _apply(migrations[number - 2], number, folder, journal)
                _write_stamp(folder, number)
        else:
            _write_stamp(folder, newest)
            journal.execute(f"PRAGMA user_version = {newest}")  # In case the stamp is ever lost.
    if _stored_format(folder, newest) != newest:
        _write_stamp(folder, newest)


def _stored_format(folder: StateFolder, newest: int) -> int | None:
    """The format in the folder's stamp, or None without one. Refuses a format that this release does not know."""
    stamp = folder.path / _STAMP
    found = stamp.read_text("ascii", "replace").strip() if stamp.exists() else ""
    if found and found not in map(str, range(1, newest + 1)):
        raise InputError(
            printable(
                f"The state folder {folder.path} is in format {found[:20]}, and this jobnet knows formats only up to "
                f"{newest}. Nothing was changed. Upgrade jobnet on this host."
            )
        )
    return int(found) if found else None


def _apply(migration: Migration, number: int, folder: StateFolder, journal: sqlite3.Connection) -> None:
    """The journal records the number in the same transaction, in case of a crash between that and the stamp."""
    with journal:
        journal.execute("BEGIN IMMEDIATE")
        if journal.execute("PRAGMA user_version").fetchone()[0] < number:
            migration(folder, journal)
            journal.execute(f"PRAGMA user_version = {number}")


def _write_stamp(folder: StateFolder, number: int) -> None:
    """A crash or a power cut leaves the old stamp or the new one, whole."""
    draft = folder.path / f"{_STAMP}.new"
    with draft.open("wb", buffering=0) as file:
        file.write(b"%d\n" % number)
        os.fsync(file.fileno())
    draft.replace(folder.path / _STAMP)
    sync_directory(folder.path)
