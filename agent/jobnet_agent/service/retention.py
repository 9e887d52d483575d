"""Deletes the journal's records and the output of runs that have expired."""

import shutil
import sqlite3
import time
from collections.abc import Callable, Collection
from contextlib import closing
from typing import NoReturn

from jobnet.broker.agent.session import HostSession
from jobnet.errors import BrokerError
from jobnet.log import log
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.journal import Journal

_SOONEST_S, _UNKNOWN_S, _LATEST_S = 1, 5, 300


def sweep(journal: Journal, folder: StateFolder, kept: Collection[str], cutoff: float) -> list[str]:
    """Delete the runs that the broker no longer keeps, and return their ids.

    The broker may only have lost a run, as in a restore, so a run also stays while any record is newer than `cutoff`.
    """
    expired = [run for run in journal.runs().difference(kept) if journal.is_idle_since(run, cutoff)]
    for run in expired:
        shutil.rmtree(folder.run_output(run), ignore_errors=True)  # First, as it makes room on a full disk.
        journal.expire(run)
    _delete_late_output(journal, folder)
    return expired


def _delete_late_output(journal: Journal, folder: StateFolder) -> None:
    """A service that a job left behind makes its run's folder again, if it prints after that run has expired."""
    for run in journal.expired([path.name for path in folder.all_output.iterdir() if path.name.isascii()]):
        shutil.rmtree(folder.run_output(run), ignore_errors=True)


def sweep_forever(session: HostSession, folder: StateFolder, is_sound: Callable[[], bool]) -> NoReturn:
    while True:
        keep_ms, now = None, time.time()
        try:
            kept, keep_ms = session.retention()
            if keep_ms and is_sound() and folder.journal.exists():
                with closing(Journal(folder.journal)) as journal:
                    for run in sweep(journal, folder, kept, now - keep_ms / 1000):
                        log.info("%s expired: its records and output are deleted", run)
        except (BrokerError, OSError, sqlite3.Error):
            pass  # The agent's loop and the keeper report these.
        time.sleep(min(max(_SOONEST_S, keep_ms / 4000), _LATEST_S) if keep_ms else _UNKNOWN_S)
