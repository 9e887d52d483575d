"""Follows the attempts that earlier keepers started, and that had not ended when this keeper began.

Such an attempt always has exactly one owner. While the keeper that started it lives, that keeper reaps it and writes
its end to the journal; this keeper only watches the journal for that end, and asks for a kill by writing one there.
If that keeper dies, this one adopts the process as an orphan.
"""

from collections.abc import Iterator

from jobnet_agent.keeper import marks, procfs
from jobnet_agent.keeper.journal_writer import JournalWriter
from jobnet_agent.keeper.killing import Kill, survey
from jobnet_agent.keeper.processes import GRACE_MS, RunningProcesses
from jobnet_agent.keeper.programs import JobFiles, identifying_variables
from jobnet_agent.keeper.running_process import RunningProcess
from jobnet_agent.state.journal import EndRecord, ProcessId, StartRecord


class Takeover:
    def __init__(self, writer: JournalWriter, processes: RunningProcesses) -> None:
        self._writer, self._journal, self._processes = writer, writer.journal, processes
        self.watched = {attempt: start for attempt, (start, _) in self._journal.unfinished().items()}
        """The attempts that another keeper still owns."""
        self._kills: dict[str, Kill] = {}

    def failed_kills(self, now_ms: int) -> list[Kill]:
        """Those that another keeper has been at for too long. It has no agent to tell, so this one must."""
        self._kills = {attempt: kill for attempt, kill in self._kills.items() if attempt in self.watched}
        if failed := [kill for kill in self._kills.values() if kill.has_failed(now_ms, GRACE_MS)]:
            survey(failed)
        return failed

    def poll(self) -> Iterator[EndRecord]:
        """Yield the ends that other keepers have written, and adopt what dead keepers have left."""
        # Who is dead is settled before the journal is read, so that a keeper's last ends are not missed.
        keepers = {(start.boot, start.keeper) for start in self.watched.values()}
        dead = {(boot, keeper) for boot, keeper in keepers if boot != procfs.boot_id() or not procfs.is_alive(keeper)}
        reasons = self._journal.kill_reasons()
        for attempt, start in self.watched.items():
            if reasons.get(attempt) and attempt not in self._kills:
                self._kills[attempt] = Kill(RunningProcess(attempt, start, start.shell.pid if start.shell else None))
                self._kills[attempt].began_ms = procfs.uptime_ms()
        for attempt in self.watched.keys() - reasons.keys():
            del self.watched[attempt]
            if end := self._journal.end_of(attempt):
                yield end
        if dead:
            self._adopt({attempt for attempt, start in self.watched.items() if (start.boot, start.keeper) in dead})

    def _adopt(self, attempts: set[str]) -> None:
        rows = {attempt: row for attempt, row in self._journal.unfinished().items() if attempt in attempts}
        leaders = list(procfs.session_leaders()) if any(not start.shell for start, _ in rows.values()) else []
        for attempt, (start, journalled_kill) in rows.items():
            del self.watched[attempt]
            start.shell = start.shell or _find_shell(attempt, start, leaders)
            # After a reboot, or once its pid names another process, that session is not the job's.
            if start.boot != procfs.boot_id() or (start.shell and _is_reused(start.shell)):
                start.shell = None
            reason = journalled_kill or self._writer.unwritten_kills.get(attempt)
            pid = start.shell.pid if start.shell else None
            files = JobFiles(*start.files) if start.files else None
            self._processes.add_orphan(RunningProcess(attempt, start, pid, files, kill_reason=reason))


def _is_reused(shell: ProcessId) -> bool:
    return procfs.identify(shell.pid) not in (None, shell)


def _find_shell(attempt: str, start: StartRecord, leaders: list[tuple[ProcessId, set[bytes]]]) -> ProcessId | None:
    """Find the attempt's shell, in case its keeper died before it could record the pid.

    Another cluster's job may have the same variables, so they count only without a mark, as under release 0.1.0.
    """
    own_mark = marks.limit_for(attempt, start.keeper)
    own_variables = {f"{name}={value}".encode() for name, value in identifying_variables(attempt).items()}
    found = (
        shell
        for shell, variables in leaders
        if (mark := marks.limit_of(shell.pid)) == own_mark or (mark is None and own_variables <= variables)
    )
    return min(found, key=lambda shell: shell.start, default=None)
