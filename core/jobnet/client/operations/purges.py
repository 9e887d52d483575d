"""The operation that removes ended runs before their keep is over. The manager carries it out."""

import secrets
from collections.abc import Sequence
from functools import partial

from jobnet.broker.stores.purges import Purge, record_purge
from jobnet.client.operations.connection import Connection, ask_the_manager
from jobnet.client.operations.naming import RunNames
from jobnet.errors import InputError, NoManager
from jobnet.model.times import format_duration
from jobnet.text import counted, listed

_MOST_RUNS = 2000


class PurgeOperations:
    def __init__(self, connection: Connection, by: str) -> None:
        self._connection, self._by = connection, by

    def purge(self, runs: Sequence[str] = (), older_than_ms: int | None = None, seen: str = "") -> str:
        """Purge the named runs, or all that ended at least so long ago, or with both, the named ones that did.

        Returns what was done, in words. If a named run may not be purged, raises InputError and purges none.
        `seen` is the stamp that a single named run must still have.
        """
        if not runs and older_than_ms is None:
            raise InputError("Nothing was purged. Name the runs, or give an age, as in --older-than 7d.")
        if older_than_ms is not None and older_than_ms < 0:
            raise InputError(f"An age cannot be negative, and this one is {older_than_ms} ms.")
        if seen and len(runs) != 1:
            raise InputError("`seen` is the stamp of one run. Name only that one.")
        if len(runs) > _MOST_RUNS:
            raise InputError(f"A purge names at most {_MOST_RUNS:,} runs, not {len(runs):,}. Use --older-than.")
        store = self._connection.runs
        before = None if older_than_ms is None else self._connection.broker.time() - older_than_ms
        named = {run: RunNames(self._connection).find_to_change(run, "purge") for run in runs}
        wanted = list(dict.fromkeys(run.id for run in named.values())) or store.ended_before(before or 0)
        if not wanted:
            return f"No run ended more than {format_duration(older_than_ms or 0)} ago, so nothing was purged."
        if not store.manager()[0]:
            raise NoManager("No manager is up, so nothing was purged. Start one with `jobnet manager`.")
        left, warning = [], ""
        for start in range(0, len(wanted), _MOST_RUNS):
            some = wanted[start : start + _MOST_RUNS]
            purge = Purge(secrets.token_hex(12), self._by, some, before, all_or_none=bool(runs), seen=seen)
            warning = self._send(purge) or warning
            left += [record.id for record in store.records(some)]
        done = f"Purged {counted(len(wanted) - len(left), 'run')}. {warning}".rstrip()
        if by_name := [f"{run.id} ({run.name}@{run.date})" for typed, run in named.items() if typed != run.id]:
            done = f"Took {listed(by_name, 10)}. {done}"
        why = "ended too recently" if runs else "live again, or a lost job may still be running"
        return f"{done} Kept {listed(left)}: {why}." if left else done

    def _send(self, purge: Purge) -> str:
        """Returns the manager's warning, if it has one."""
        record = partial(record_purge, self._connection.broker, purge)
        answer = ask_the_manager(self._connection, purge.id, record, "The purge may or may not be recorded.")
        if answer is None:
            raise NoManager("The manager stopped during the purge. Run it again once one is up, to be sure of it.")
        if not answer.accepted:
            raise answer.refusal()
        return answer.message
