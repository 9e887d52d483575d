"""The places that jobs on all hosts and in all runs share through `uses`, and the line for them."""

from heapq import heappop, heappush
from typing import Generic, Protocol, TypeVar

from jobnet.model.records import UnitRecord


class User(Protocol):
    """What a resource needs of a `Unit`."""

    record: UnitRecord

    @property
    def rank(self) -> tuple[int, int]: ...
    def put_on_agenda(self) -> None: ...


Job = TypeVar("Job", bound=User)


class Resource(Generic[Job]):
    def __init__(self, size: int) -> None:
        self.size = size
        self.holders: set[Job] = set()
        self._line: list[tuple[int, tuple[int, int], Job]] = []

    def join_line(self, job: Job) -> None:
        """The job's rank follows from its record, so it is the same after a failover."""
        assert job.record.queued_at is not None
        heappush(self._line, (job.record.queued_at, job.rank, job))

    def grant(self) -> None:
        """Let the oldest jobs that are still in line hold the resource, while it has room."""
        while self._line and len(self.holders) < self.size:
            queued_at, _, job = heappop(self._line)
            if job.record.queued_at == queued_at:
                self.holders.add(job)
                job.put_on_agenda()
