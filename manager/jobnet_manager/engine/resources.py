"""A resource that jobs on all hosts and in all runs share through `uses`."""

from heapq import heappop, heappush
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jobnet_manager.engine.run import Run
    from jobnet_manager.engine.unit import Unit


class Resource:
    def __init__(self, size: int) -> None:
        self.size = size
        self.holders: set[Unit] = set()
        self._line: list[tuple[int, int, int, Run]] = []

    def join_line(self, job: "Unit") -> None:
        """Its place follows from its record, so it is the same after a failover."""
        assert job.record.queued_at is not None
        heappush(self._line, (job.record.queued_at, job.run.number, job.index, job.run))

    def release(self, job: "Unit") -> None:
        self.holders.discard(job)
        self.grant()

    def grant(self) -> None:
        """Give each free place to the oldest job in line."""
        while self._line and len(self.holders) < self.size:
            queued_at, _, index, run = heappop(self._line)
            if run.units and (job := run.units[index]).record.queued_at == queued_at:
                self.holders.add(job)
                job.schedule()
