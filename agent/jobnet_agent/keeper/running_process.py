"""What a keeper knows of one attempt that has started and not yet ended."""

import resource
from dataclasses import dataclass, field

from jobnet.model.states import Reason
from jobnet_agent.keeper import marks
from jobnet_agent.keeper.programs import JobFiles
from jobnet_agent.state.journal import StartRecord


@dataclass(slots=True, eq=False)
class RunningProcess:
    """One attempt's shell, and all that descends from it."""

    attempt: str
    start: StartRecord
    pid: int | None = None
    """Of its shell, which is also its session's id."""
    files: JobFiles | None = None
    outputs: tuple[str, ...] = ()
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
