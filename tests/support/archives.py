"""Fixtures that give a test an archive, once in SQLite and once in PostgreSQL."""

from contextlib import contextmanager

import pytest
from sqlalchemy import NullPool, create_engine

from tests.support.postgresql import running_postgresql

TABLES = ("runs", "attempts", "actions")


class Archive:
    """A database as a user who queries it sees it."""

    def __init__(self, url, server=None):
        self.url, self.server = url, server
        self._engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool)

    def sql(self, statement):
        with self._engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            return [tuple(row) for row in result] if result.returns_rows else None

    def contents(self):
        return {table: self.sql(f"SELECT * FROM {table} ORDER BY 1, 2") for table in TABLES}

    def counts(self):
        return tuple(self.sql(f"SELECT count(*) FROM {table}")[0][0] for table in TABLES)

    def drop(self):
        for table in (*TABLES, "archive_state"):
            self.sql(f"DROP TABLE {table}")

    @contextmanager
    def locked(self):
        with self._engine.connect() as connection:
            connection.exec_driver_sql("LOCK TABLE archive_state" if self.server else "BEGIN EXCLUSIVE")
            yield


@pytest.fixture(scope="session")
def postgresql():
    with running_postgresql() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def archive(request, folder):
    if request.param == "sqlite":
        return Archive(f"sqlite:///{folder}/archive.sqlite")
    server = request.getfixturevalue("postgresql")
    return Archive(server.new_database(), server)
