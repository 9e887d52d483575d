"""What a keeper knows of one attempt that has started, and the result that follows from it."""

import resource
from dataclasses import dataclass, field

from jobnet.model.item_lists import put_outputs
from jobnet.model.messages import Ended
from jobnet.model.states import Reason
from jobnet_agent.keeper import marks
from jobnet_agent.keeper.launcher import secrets_left_in
from jobnet_agent.keeper.outputs import read_outputs, require_no_secret
from jobnet_agent.keeper.programs import JobFiles
from jobnet_agent.state.journal import StartRecord

_GONE = "Its process vanished with no exit code, as in a reboot."


@dataclass(slots=True, eq=False)
class RunningProcess:
    """One attempt's shell, and all that descends from it."""

    attempt: str
    start: StartRecord
    pid: int | None = None
    """Of its shell, which is also its session's id."""
    files: JobFiles | None = None
    outputs: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()
    secrets_file: int | None = None
    """For a job with secrets and outputs: the memory file in which its launcher leaves their values."""
    limit_mark: int = field(init=False)
    slack_mark: int | None = None
    is_orphan: bool = False
    ended_ms: int | None = None
    """When its shell was found to have ended."""
    exit_code: int | None = None
    cpu_s: float = 0
    max_rss_kib: int = 0
    kill_reason: Reason | None = None
    """Set once it is to be killed."""

    def __post_init__(self) -> None:
        self.limit_mark = marks.limit_for(self.attempt, self.start.keeper)

    def add_usage(self, usage: resource.struct_rusage) -> None:
        """Count a reaped process of the job's, with all the children that it had waited for."""
        self.cpu_s += usage.ru_utime + usage.ru_stime
        self.max_rss_kib = max(self.max_rss_kib, usage.ru_maxrss)

    def result(self, now_ms: int, tail: bytes) -> Ended:
        """How it ended. Call this before its files are removed."""
        event = Ended(self.attempt, exit_code=self.exit_code, pid=self.pid, tail=tail)
        if self.ended_ms is not None and not self.kill_reason:
            event.ago_ms = now_ms - self.ended_ms
        if not self.is_orphan:
            event.ran_ms = now_ms - event.ago_ms - self.start.started_ms
        if self.exit_code is not None:
            event.cpu_ms, event.max_rss_bytes = round(self.cpu_s * 1000), self.max_rss_kib * 1024
        if self.files and self.outputs:
            try:
                values = read_outputs(self.files.outputs, self.outputs, self.lists)
                if self.secrets_file is not None:
                    require_no_secret(values, secrets_left_in(self.secrets_file))
                put_outputs(event, values, self.lists)
            except ValueError as error:
                event.detail = str(error)
        if self.kill_reason:
            event.state, event.reason = "killed", self.kill_reason
        elif self.exit_code is None:
            event.state, event.reason, event.detail = "lost", Reason.PROCESS_GONE, _GONE
        return event
