"""The places that jobs on all hosts and in all runs share through `uses`, and the line for them."""

from typing import Generic

from jobnet_manager.engine.line import Job, Line


class Resource(Generic[Job]):
    def __init__(self, size: int) -> None:
        self.size = size
        self.holders: set[Job] = set()
        self._line = Line[Job](lambda record: record.queued_at)

    @property
    def is_overfull(self) -> bool:
        return len(self.holders) > self.size

    def join_line(self, job: Job) -> None:
        self._line.join(job)

    def grant(self) -> None:
        """Let the first jobs in line hold the resource, while it has room."""
        while len(self.holders) < self.size and (job := self._line.pop()):
            self.holders.add(job)
            job.put_on_agenda()
