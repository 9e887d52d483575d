"""The client: the one way into a cluster for Python programs, the command line and the web page.

It has two halves:

- `Client`, `Schedules`, `JobOutput` and `Snapshot` run on the caller's machine. They read files, wait, follow output
  and log warnings, and they learn about the cluster only by calling operations.
- `operations/` is all that can be asked of a cluster. Only that package reads or writes the broker.
"""

from jobnet.broker.stores.hosts import HostStatus
from jobnet.broker.stores.output import Piece
from jobnet.client.client import Client
from jobnet.client.history import ActionEntry, AttemptEntry
from jobnet.client.operations.audit import AuditEntry
from jobnet.client.operations.host_groups import GroupStatus
from jobnet.client.operations.rights import may
from jobnet.client.snapshot import Snapshot
from jobnet.client.status import (
    Explanation,
    JobnetStatus,
    JobStatus,
    PlannedRun,
    RunFilter,
    RunJob,
    RunStatus,
    RunSummary,
)
from jobnet.model.health import Health, Problem

__all__ = [
    "ActionEntry",
    "AttemptEntry",
    "AuditEntry",
    "Client",
    "Explanation",
    "GroupStatus",
    "Health",
    "HostStatus",
    "JobStatus",
    "JobnetStatus",
    "Piece",
    "PlannedRun",
    "Problem",
    "RunFilter",
    "RunJob",
    "RunStatus",
    "RunSummary",
    "Snapshot",
    "may",
]
