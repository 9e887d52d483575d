"""The order of jobs that wait in the manager, whether for a resource, a host group or a crowded host."""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import Generic, Protocol, TypeVar

from jobnet.model.plan import Step
from jobnet.model.records import UnitRecord

Place = tuple[int, int, tuple[int, int]]
"""The lowest goes first: the job's priority negated, since when it has waited, and its rank."""


class Waiter(Protocol):
    """What a line and its owner need of a `Unit`."""

    step: Step
    record: UnitRecord

    @property
    def priority(self) -> int: ...
    @property
    def rank(self) -> tuple[int, int]: ...
    def put_on_agenda(self) -> None: ...
    def touch(self) -> None: ...


Job = TypeVar("Job", bound=Waiter)


class Line(Generic[Job]):
    """Highest priority first, then oldest. A job's place follows from its records, so a failover does not change it."""

    def __init__(self, since: Callable[[UnitRecord], int | None]) -> None:
        """`since` tells from a record when its job joined this line, or gives None once the job has left."""
        self._since = since
        self._heap: list[tuple[Place, int, Job]] = []
        self._entries = count()

    def join(self, job: Job) -> None:
        """Safe to repeat, and to be repeated when the job's priority has changed."""
        if place := self.place_of(job):
            heappush(self._heap, (place, next(self._entries), job))

    def place_of(self, job: Job) -> Place | None:
        return None if (since := self._since(job.record)) is None else (-job.priority, since, job.rank)

    def first(self) -> Job | None:
        """The entries of jobs that have left or moved are dropped as they come to the front."""
        while self._heap:
            place, _, job = self._heap[0]
            if place == self.place_of(job):
                return job
            heappop(self._heap)
        return None

    def pop(self) -> Job | None:
        return heappop(self._heap)[2] if self.first() else None

    def __iter__(self) -> Iterator[Job]:
        """In no order, and a job may come more than once."""
        return (job for place, _, job in self._heap if place == self.place_of(job))
