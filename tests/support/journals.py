"""Harm to an agent's journal."""

import sqlite3
from contextlib import closing


def spoil_a_page(journal, table):
    """Overwrite the first page of a table or an index or, with none, of the file."""
    with closing(sqlite3.connect(journal)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table]) if table else [(1,)]
    with journal.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xa5" * 4096)
