"""The Python client, which the command line and the web page use too."""

from jobnet.broker.stores.hosts import HostStatus
from jobnet.client.client import Client
from jobnet.client.history import ActionEntry, AttemptEntry
from jobnet.client.snapshot import Snapshot
from jobnet.client.status import Explanation, JobnetStatus, JobStatus, RunStatus, RunSummary

__all__ = [
    "ActionEntry",
    "AttemptEntry",
    "Client",
    "Explanation",
    "HostStatus",
    "JobStatus",
    "JobnetStatus",
    "RunStatus",
    "RunSummary",
    "Snapshot",
]
