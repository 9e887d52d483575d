"""The archive's tables. Users' queries depend on every name in `runs`, `attempts` and `actions`."""

import secrets
from collections.abc import Callable

from sqlalchemy import BigInteger, Boolean, Column, Connection, Date, DateTime, Double, MetaData, Table, Text, inspect

from jobnet.errors import JobnetError

_TIME = DateTime(timezone=True)
_SCHEMA = MetaData()

STATE = Table(
    "archive_state",
    _SCHEMA,
    Column("id", Text, primary_key=True),
    Column("schema_version", BigInteger, nullable=False),
    Column("batches", BigInteger, nullable=False),
)
"""One row, as in `Position`."""

RUNS = Table(
    "runs",
    _SCHEMA,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, index=True),
    Column("date", Date, nullable=False, index=True),
    Column("project", Text),
    Column("version", BigInteger),
    Column("state", Text, nullable=False),
    Column("message", Text),
    Column("by", Text, quote=True),
    Column("key", Text, quote=True),
    Column("file", Text),
    Column("submitted_at", _TIME),
    Column("started_at", _TIME),
    Column("ended_at", _TIME),
    Column("seconds", Double),
    Column("jobs", BigInteger, nullable=False),
    Column("late", Boolean, nullable=False),
    Column("backfill", Boolean, nullable=False),
    Column("incomplete", Text),
)

ATTEMPTS = Table(
    "attempts",
    _SCHEMA,
    Column("run_id", Text, primary_key=True),
    Column("id", Text, primary_key=True),  # A path may be longer than PostgreSQL can index.
    Column("path", Text, nullable=False),
    Column("attempt", BigInteger, nullable=False),
    Column("state", Text, nullable=False),
    Column("reason", Text),
    Column("message", Text),
    Column("host", Text),
    Column("class", Text),
    Column("host_group", Text),
    Column("exit_code", BigInteger),
    Column("sent_at", _TIME),
    Column("started_at", _TIME),
    Column("ended_at", _TIME),
    Column("seconds", Double),
    Column("cpu_seconds", Double),
    Column("max_rss_bytes", BigInteger),
    Column("late", Boolean, nullable=False),
    Column("forgotten", Boolean, nullable=False),
)

ACTIONS = Table(
    "actions",
    _SCHEMA,
    Column("id", Text, primary_key=True),
    Column("at", _TIME, nullable=False, index=True),
    Column("by", Text, nullable=False, quote=True),
    Column("action", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("detail", Text),
    Column("run_id", Text, index=True),
    Column("outcome", Text, nullable=False),
    Column("verified", Boolean),
    Column("project", Text),
    Column("name", Text),
    Column("in_history", Boolean, nullable=False),
)

MIGRATIONS: list[Callable[[Connection], None]] = []
"""The first takes the schema from version 1 to 2, and so on. The tables above are always the newest version's.

They run in one of the worker's rounds, which has five minutes.
"""


class ArchiveUnfit(JobnetError):
    """The database is not one that this release may write to."""


def bring_up_to_date(connection: Connection) -> None:
    """Create or migrate the tables, in the caller's transaction."""
    newest, present = len(MIGRATIONS) + 1, set(inspect(connection).get_table_names())
    if STATE.name not in present:
        for name in sorted(present & _SCHEMA.tables.keys()):
            raise ArchiveUnfit(f"It has a table `{name}`, but no `{STATE.name}`. Give jobnet a database of its own")
        _SCHEMA.create_all(connection)
        connection.execute(STATE.insert().values(id=secrets.token_hex(12), schema_version=newest, batches=0))
    stored = connection.execute(STATE.select().with_only_columns(STATE.c.schema_version)).scalar_one()
    if stored > newest:
        raise ArchiveUnfit(f"Its schema has version {stored}, and this release knows {newest}. Upgrade this manager")
    for version, migrate in enumerate(MIGRATIONS[stored - 1 :], stored + 1):
        migrate(connection)
        connection.execute(STATE.update().values(schema_version=version))
