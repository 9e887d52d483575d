"""The host's record of every attempt that has started there, or has ended without starting.

The broker alone cannot promise a single start, because a restore brings old entries back. A start is on
this disk before its process exists, and stays until its run has expired.

The journal is a SQLite database, and a start file that holds the newest starts until the next commit.
"""

import os
import sqlite3
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.json import encode

from jobnet.model.messages import Ended, run_of
from jobnet.model.states import Reason
from jobnet_agent.state.start_file import StartFile

_SCHEMA = """
CREATE TABLE IF NOT EXISTS folder (id TEXT NOT NULL, host TEXT NOT NULL, turn INTEGER NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, expired_at REAL, turn INTEGER NOT NULL DEFAULT 0, origin TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS attempts (id TEXT NOT NULL UNIQUE, at REAL NOT NULL, process BLOB, stop TEXT, result BLOB);
CREATE INDEX IF NOT EXISTS unfinished ON attempts (id) WHERE result IS NULL;
"""
_OF_RUN = "id > :run || '/' AND id < :run || '0'"  # "0" is the character after "/".
_TOMBSTONE_S = 400 * 86400
_CHECKPOINT_BYTES = 3_000_000
"""A log of 728 pages. A keeper of release 0.1.0 checkpoints unguarded at 1,000, which it should never get to."""
JOURNAL_ERRORS = (sqlite3.Error, msgspec.DecodeError)


class ProcessId(Struct, frozen=True, array_like=True):
    """A pid is used again in time. With its start, in ticks since boot, it names one process of that boot."""

    pid: int
    start: int


class StartRecord(Struct, omit_defaults=True):
    """An attempt that has started, with what a later keeper needs to take it over. Its column is `process`."""

    class_name: str
    boot: str
    keeper: ProcessId
    started_ms: int
    """Since boot."""
    timeout_ms: int | None = None
    shell: ProcessId | None = None
    """The job's first process, recorded once that has lasted a moment."""
    files: tuple[str, ...] = ()
    """Those made for the job, recorded with `shell`. They may hold a secret, so whoever sees its end removes them."""


class EndRecord(Struct, tag="Result"):
    """How an attempt ended, and when. Its column is `result`."""

    event: Ended
    at: float
    """On this host's wall clock, which may be set."""
    boot: str
    uptime_ms: int


class Starts(Struct, omit_defaults=True):
    """Attempts that start together, with what tells whether the broker has since forgotten them."""

    attempts: dict[str, StartRecord] = {}
    turn: int = 0
    """The latest that the broker has confirmed."""
    origins: dict[str, str] = {}
    """For each run that is new here, the text from which a broker that has lost it can bring it back."""

    def add(self, later: "Starts") -> None:
        self.attempts |= later.attempts
        self.turn = max(self.turn, later.turn)
        self.origins |= {run: origin for run, origin in later.origins.items() if origin}


_STARTS = msgspec.json.Decoder(Starts)
_START = msgspec.json.Decoder(StartRecord)
_END = msgspec.json.Decoder(EndRecord)


class Damaged(sqlite3.DatabaseError):
    """SQLite's own check has found a fault in the journal."""


def is_damage(error: Exception) -> bool:
    """Whether the journal's content is wrong, which no later try can mend. A full disk, say, is not damage."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, Damaged | msgspec.DecodeError) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def connect(path: Path) -> sqlite3.Connection:
    """A connection whose commits are synced, which waits for other writers, and which never checkpoints unasked."""
    if not path.exists():
        path.touch(0o600)
    db = sqlite3.connect(path, timeout=30, isolation_level=None)
    db.executescript(
        f"PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {_CHECKPOINT_BYTES}"
    )
    return db


class Journal:
    """One connection. Several processes share the file: the agent, its keeper, and keepers of earlier agents."""

    def __init__(self, path: Path) -> None:
        self.path, self._log = path, f"{path}-wal"
        self._db = connect(path)
        self._inode = path.stat().st_ino
        self._start_file = StartFile(path.with_suffix(".starts"))
        self._in_start_file: set[str] = set()

    def is_in_place(self) -> bool:
        """False once its files have been deleted or replaced. Writes then still succeed, but nobody will find them."""
        try:
            return os.stat(self.path).st_ino == self._inode and os.access(self._log, os.F_OK)  # noqa: PTH116
        except OSError:
            return False

    def verify(self) -> None:
        """Read all of the journal. Raises an error for which `is_damage` holds, unless it is sound."""
        if (fault := self._db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise Damaged(fault.splitlines()[-1])
        self.unfinished()

    def create(self, host: str) -> str:
        """Make the tables and give the folder an id, unless that has been done. Returns the id."""
        self._db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {_SCHEMA} COMMIT")
        if not (row := self._db.execute("SELECT id, host FROM folder").fetchone()):
            self._db.execute("INSERT INTO folder (id, host) VALUES (?, ?)", row := (os.urandom(12).hex(), host))
        return str(row[0])

    def host(self) -> str:
        return str(self._db.execute("SELECT host FROM folder").fetchone()[0])

    def close(self) -> None:
        self._db.close()
        self._start_file.close()

    def uncommitted(self) -> Starts:
        """What the start file has and the tables lack. Call this before reading the tables, as starts move there."""
        found = Starts()
        for entry in self._start_file.read():
            found.add(_STARTS.decode(entry))
        self._in_start_file = set(found.attempts)
        for attempt in self._in_tables(found.attempts):
            del found.attempts[attempt]
        return found

    def known(self, attempts: Collection[str]) -> set[str]:
        """The attempts that must not be started: they are recorded, or their run's records have expired.

        This is on the path of every job, so it takes the start file as `uncommitted` last found it.
        """
        return self._in_tables(attempts) | self._in_start_file.intersection(attempts)

    def _in_tables(self, attempts: Collection[str]) -> set[str]:
        rows = self._db.execute(
            "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM attempts WHERE id = value) OR EXISTS "
            "(SELECT 1 FROM runs WHERE id = substr(value, 1, instr(value, '/') - 1) AND expired_at IS NOT NULL)",
            [encode(list(attempts)).decode()],
        )
        return {attempt for (attempt,) in rows}

    def end_of(self, attempt: str) -> EndRecord | None:
        row = self._db.execute("SELECT result FROM attempts WHERE id = ?", [attempt]).fetchone()
        return _END.decode(row[0]) if row and row[0] else None

    def unfinished(self) -> dict[str, tuple[StartRecord, Reason | None]]:
        """Each attempt that has started and not ended, with the reason for which it is being killed, if it is."""
        newest = {attempt: (start, None) for attempt, start in self.uncommitted().attempts.items()}
        rows = self._db.execute("SELECT id, process, stop FROM attempts WHERE result IS NULL")
        return newest | {attempt: (_START.decode(start), kill and Reason(kill)) for attempt, start, kill in rows}

    def kill_reasons(self) -> dict[str, str | None]:
        """Like `unfinished` without the start records, and so cheap enough to poll."""
        newest = dict.fromkeys(self.uncommitted().attempts)
        return newest | dict(self._db.execute("SELECT id, stop FROM attempts WHERE result IS NULL"))

    def last_turn(self) -> int:
        """The latest turn that the broker is known to have confirmed."""
        return max(self.uncommitted().turn, int(self._db.execute("SELECT turn FROM folder").fetchone()[0]))

    def runs_since(self, turn: int) -> list[tuple[str, str]]:
        """Each run that has had a record written at this turn or later, and its origin if that is known."""
        newest = self.uncommitted()
        touched = {*map(run_of, newest.attempts), *newest.origins} if newest.turn >= turn else set()
        origins = dict.fromkeys(touched, "")
        for run, origin, its_turn in self._db.execute("SELECT id, origin, turn FROM runs WHERE expired_at IS NULL"):
            if its_turn >= turn or run in touched:
                origins[run] = origin
        return [(run, newest.origins.get(run, origins[run])) for run in sorted(origins)]

    def attempts_of(self, run: str, after: str, most: int) -> list[tuple[str, EndRecord | None]]:
        """A page of a run's attempts in the order of their ids, each with its end if it has one."""
        found = dict.fromkeys(each for each in self.uncommitted().attempts if run_of(each) == run and each > after)
        query = "SELECT id, result FROM attempts WHERE id > ? AND id < ? ORDER BY id LIMIT ?"
        found |= self._db.execute(query, [max(after, f"{run}/"), f"{run}0", most])
        return [(attempt, _END.decode(end) if end else None) for attempt, end in sorted(found.items())[:most]]

    def write_quickly(self, starts: Starts) -> bool:
        """Sync starts to the start file, if that can take them. The caller must pass them to a `write` as well."""
        return self._start_file.add(encode(starts))

    def clear_start_file(self) -> None:
        """For the keeper that holds the lock, once it has passed all that is `uncommitted` to a `write`."""
        self._start_file.clear()

    def write(
        self,
        starts: Mapping[str, StartRecord],
        kills: Mapping[str, Reason],
        ends: Sequence[EndRecord],
        turn: int = 0,
        origins: Mapping[str, str] = {},
    ) -> None:
        """Write all or none, and sync it. An attempt keeps its first reason for a kill, and its first end."""
        now = time.time()
        ended = {end.event.attempt for end in ends}
        runs = {*map(run_of, ended | starts.keys()), *origins}
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.execute("UPDATE folder SET turn = ?1 WHERE turn < ?1", [turn])
            self._db.executemany(
                "INSERT INTO runs (id, origin, turn) VALUES (?1, ?2, (SELECT turn FROM folder)) ON CONFLICT (id) "
                "DO UPDATE SET turn = excluded.turn, origin = coalesce(nullif(?2, ''), origin) "
                "WHERE expired_at IS NULL",
                [(run, origins.get(run, "")) for run in runs],
            )
            self._db.executemany(
                "INSERT INTO attempts (id, at, process) VALUES (?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET process = excluded.process WHERE result IS NULL",
                [(attempt, now, encode(start)) for attempt, start in starts.items() if attempt not in ended],
            )
            if kills:
                self._db.executemany("UPDATE attempts SET stop = ?2 WHERE id = ?1 AND stop IS NULL", kills.items())
            self._db.executemany(
                "INSERT INTO attempts (id, at, result) VALUES (?, ?, ?) ON CONFLICT (id) "
                "DO UPDATE SET at = excluded.at, process = NULL, result = excluded.result WHERE result IS NULL",
                [(end.event.attempt, end.at, encode(end)) for end in ends],
            )
        self._checkpoint_if_due()

    def try_writing(self) -> None:
        """Write a page and change nothing, to learn whether writes work. A `write` of nothing touches no disk."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.execute(f"PRAGMA user_version = {self._db.execute('PRAGMA user_version').fetchone()[0]}")

    def runs(self) -> set[str]:
        """The runs that still have records here."""
        query = (
            "SELECT id FROM runs WHERE expired_at IS NULL OR EXISTS "
            "(SELECT 1 FROM attempts WHERE attempts.id > runs.id || '/' AND attempts.id < runs.id || '0')"
        )
        return {run for (run,) in self._db.execute(query)}

    def expired(self, runs: Sequence[str]) -> list[str]:
        """Those of the runs whose records have been deleted."""
        query = "SELECT id FROM runs WHERE id IN (SELECT value FROM json_each(?)) AND expired_at IS NOT NULL"
        return [run for (run,) in self._db.execute(query, [encode(runs).decode()])]

    def is_idle_since(self, run: str, cutoff: float) -> bool:
        query = f"SELECT 1 FROM attempts WHERE {_OF_RUN} AND (result IS NULL OR at > :cutoff) LIMIT 1"
        return not self._db.execute(query, {"run": run, "cutoff": cutoff}).fetchone()

    def expire(self, run: str) -> None:
        """Delete a run's records. Its id stays for 400 days, so that a very old backup cannot start its jobs again."""
        now = time.time()
        self._db.execute("UPDATE runs SET expired_at = ?, origin = '' WHERE id = ?", [now, run])
        self._db.execute("DELETE FROM runs WHERE expired_at < ?", [now - _TOMBSTONE_S])
        some = f"DELETE FROM attempts WHERE id IN (SELECT id FROM attempts WHERE {_OF_RUN} LIMIT 1000)"
        while self._db.execute(some, {"run": run}).rowcount:
            self._checkpoint_if_due()
            time.sleep(0.01)  # Lets a keeper in between.

    def _checkpoint_if_due(self) -> None:
        """Copy a long write-ahead log into the database, with every writer locked out meanwhile.

        Before 3.51.3, SQLite can lose commits if one connection's commit resets the log just as another's checkpoint
        begins ("The WAL-Reset Bug" in sqlite.org/wal.html). Its own checkpoints take no write lock.
        A checkpoint that fails loses nothing, and is tried again after the next write.
        """
        with suppress(OSError, sqlite3.Error):
            if Path(self._log).stat().st_size > _CHECKPOINT_BYTES and self.is_in_place():
                with closing(connect(self.path)) as lock:
                    lock.execute("BEGIN IMMEDIATE")
                    self._db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
