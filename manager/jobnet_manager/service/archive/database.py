"""The archive's database, SQLite or PostgreSQL. Writers take turns, and each batch is one transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, NullPool, Table, bindparam, create_engine, make_url, select
from sqlalchemy.exc import DBAPIError

from jobnet.broker.stores.archive import Position
from jobnet.errors import JobnetError
from jobnet.text import printable
from jobnet_manager.engine.faults import describe
from jobnet_manager.service.archive.merging import merged_action, news
from jobnet_manager.service.archive.rows import Row, RunRows
from jobnet_manager.service.archive.tables import ACTIONS, ATTEMPTS, RUNS, STATE, ArchiveUnfit, bring_up_to_date

_PATIENCE_S = 10
_TAKE_TURN = {
    "sqlite": ["BEGIN IMMEDIATE"],
    "postgresql": [
        f"SET LOCAL lock_timeout = '{_PATIENCE_S}s'",
        "SET LOCAL idle_in_transaction_session_timeout = '60s'",  # So that a frozen worker loses its turn.
        "SET LOCAL synchronous_commit = on",
        f"SELECT pg_advisory_xact_lock({int.from_bytes(b'jobnet')})",
    ],
}


class Batch:
    """One transaction. Unless it is committed, it changes nothing but the schema."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.position = Position(*connection.execute(select(STATE.c.id, STATE.c.batches)).one())

    def add_runs(self, runs: Sequence[RunRows]) -> None:
        found = self._connection.execute(RUNS.select().where(RUNS.c.id.in_([own.run["id"] for own in runs])))
        stored = {row["id"]: dict(row) for row in found.mappings()}
        new = [own for own in runs if own.run["id"] not in stored]
        self._insert(RUNS, [own.run for own in new])
        self._insert(ATTEMPTS, [row for own in new for row in own.attempts.values()])
        for own in runs:
            if own.run["id"] in stored:
                self._merge(own, stored[own.run["id"]])
        self.add_actions([row for own in runs for row in own.actions.values()])

    def add_actions(self, rows: Sequence[Row]) -> None:
        """Of runs' histories or of the audit trail. Those with one id become one row."""
        for start in range(0, len(rows), 1000):
            some = rows[start : start + 1000]
            found = self._connection.execute(ACTIONS.select().where(ACTIONS.c.id.in_({row["id"] for row in some})))
            stored = {row["id"]: dict(row) for row in found.mappings()}
            merged = dict(stored)
            for row in some:
                merged[row["id"]] = merged_action(merged.get(row["id"], row), row)
            if changed := [merged[key] | {"old_id": key} for key, row in stored.items() if merged[key] != row]:
                self._connection.execute(ACTIONS.update().where(ACTIONS.c.id == bindparam("old_id")), changed)
            self._insert(ACTIONS, [row for key, row in merged.items() if key not in stored])

    def commit(self) -> Position:
        self._connection.execute(STATE.update().values(batches=self.position.batches + 1))
        self._connection.commit()
        return Position(self.position.id, self.position.batches + 1)

    def _merge(self, new: RunRows, run: Row) -> None:
        execute, of_run = self._connection.execute, ATTEMPTS.c.run_id == run["id"]
        wanted = select(ATTEMPTS.c.id, ATTEMPTS.c.state, ATTEMPTS.c.started_at, ATTEMPTS.c.forgotten)
        attempts = {row["id"]: dict(row) for row in execute(wanted.where(of_run)).mappings()}
        history = select(ACTIONS.c.id).where(ACTIONS.c.run_id == run["id"], ACTIONS.c.in_history)
        actions = set(self._connection.scalars(history))
        newer, better = news(new, run, attempts, actions)
        if newer:
            execute(RUNS.update().where(RUNS.c.id == run["id"]), newer)
        if replacing := [row | {"old_id": row["id"]} for row in better if row["id"] in attempts]:
            execute(ATTEMPTS.update().where(of_run, ATTEMPTS.c.id == bindparam("old_id")), replacing)
        self._insert(ATTEMPTS, [row for row in better if row["id"] not in attempts])

    def _insert(self, table: Table, rows: Sequence[Row]) -> None:
        if rows:
            self._connection.execute(table.insert(), rows)


class Database:
    def __init__(self, url: str, state_dir: Path) -> None:
        self._url = make_url(url)
        self._file = state_dir / (self._url.database or "") if self._url.get_backend_name() == "sqlite" else None
        # A file is opened anew each time, as it may have been deleted or replaced.
        if self._file:
            own = self._url.set(database=str(self._file))
            self._engine = create_engine(own, poolclass=NullPool, connect_args={"timeout": _PATIENCE_S})
        else:
            settings = {"connect_timeout": _PATIENCE_S, "client_encoding": "utf8"}
            own = self._url.set(drivername="postgresql+psycopg")
            self._engine = create_engine(own, pool_pre_ping=True, connect_args=settings)
        self._state_dir = state_dir

    @contextmanager
    def batch(self) -> Iterator[Batch]:
        """Waits for the turn to write. That fails if the archive cannot be written, even with nothing to add."""
        if self._file and self._file.parent == self._state_dir:
            self._state_dir.mkdir(0o700, parents=True, exist_ok=True)
        if self._file and not self._file.exists():
            self._file.touch(0o600)
        with self._engine.connect() as connection:
            self._take_turn(connection)
            bring_up_to_date(connection)
            connection.commit()
            self._take_turn(connection)
            connection.execute(STATE.update().values(batches=STATE.c.batches))
            yield Batch(connection)

    def explain(self, error: Exception) -> str:
        """What went wrong and what to do, with no password and none of the rows."""
        if isinstance(error, DBAPIError):
            cause = str(error.orig).strip().partition("\n")[0]
        elif isinstance(error, OSError):
            cause = str(error.strerror)
        else:
            cause = str(error) if isinstance(error, JobnetError) else describe(error)
        for password in filter(None, [self._url.password, *self._url.normalized_query.get("password", ())]):
            cause = cause.replace(password, "***")
        cause = printable(cause).rstrip(".")
        if isinstance(error, ArchiveUnfit) or not self._file:
            return f"{self._file or 'PostgreSQL'}: {cause}."
        return f"{self._file}: {cause}. Mend that, or give the manager another --state-dir or `archive`."

    def close(self) -> None:
        self._engine.dispose()

    def _take_turn(self, connection: Connection) -> None:
        for statement in _TAKE_TURN[connection.dialect.name]:
            connection.exec_driver_sql(statement)
