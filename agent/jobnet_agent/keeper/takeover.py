"""Attempts that earlier keepers started. Each has one owner: its own keeper while that lives, then this one."""

from collections.abc import Iterator

from jobnet.model.states import Reason
from jobnet_agent.journal import Journal, Process, ProcessId, Result
from jobnet_agent.keeper import procfs
from jobnet_agent.keeper.charges import Charge, Charges
from jobnet_agent.keeper.spawning import identifying_variables


class Takeover:
    def __init__(self, journal: Journal, charges: Charges) -> None:
        self._journal = journal
        self._charges = charges
        self.watched: dict[str, Process] = {attempt: row[0] for attempt, row in journal.unfinished().items()}
        """Owned by another keeper, which will write the result."""
        self.to_kill: set[str] = set()
        """Their kills may not be in the journal yet when their keeper dies."""

    def poll(self) -> Iterator[Result]:
        """Yield the results that other keepers have written, and adopt what dead keepers have left."""
        # Who is dead is settled before the journal is read, so that a keeper's last results are not missed.
        keepers = {(process.boot, process.keeper) for process in self.watched.values()}
        dead = {(boot, keeper) for boot, keeper in keepers if boot != procfs.boot_id() or not procfs.is_alive(keeper)}
        for attempt in self.watched.keys() - self._journal.unfinished_stops().keys():
            del self.watched[attempt]
            if result := self._journal.result(attempt):
                yield result
        if dead:
            self._adopt({attempt for attempt, own in self.watched.items() if (own.boot, own.keeper) in dead})

    def _adopt(self, attempts: set[str]) -> None:
        rows = {attempt: row for attempt, row in self._journal.unfinished().items() if attempt in attempts}
        leaders = list(procfs.session_leaders()) if any(not row[0].shell for row in rows.values()) else []
        for attempt, (process, journalled_stop) in rows.items():
            stop = journalled_stop or (Reason.REQUESTED if attempt in self.to_kill else None)
            del self.watched[attempt]
            process.shell = process.shell or _find_shell(attempt, leaders)
            # After a reboot, or once its pid names another process, that session is not the job's.
            if process.boot != procfs.boot_id() or (process.shell and _is_reused(process.shell)):
                process.shell = None
            self._charges.add_orphan(Charge(attempt, process, process.shell.pid if process.shell else None, stop=stop))


def _is_reused(shell: ProcessId) -> bool:
    return procfs.identify(shell.pid) not in (None, shell)


def _find_shell(attempt: str, leaders: list[tuple[ProcessId, set[bytes]]]) -> ProcessId | None:
    """For a keeper that died between the spawn and the recording of the pid."""
    marks = {f"{name}={value}".encode() for name, value in identifying_variables(attempt).items()}
    return min((shell for shell, variables in leaders if marks <= variables), key=lambda s: s.start, default=None)
