"""A bound on what each host's attempts may take of the broker's memory, and the jobs that it holds back."""

from collections import Counter
from heapq import heappop, heappush
from typing import Protocol

from jobnet.model.plan import Step
from jobnet.model.records import UnitRecord

_BYTES_AN_ATTEMPT = 512
"""Stands for an attempt's id, its small settings and the broker's own bookkeeping."""
SMALL_ENV_BYTES = 256
"""An environment up to this size is among those small settings, so most records need not say how large theirs is."""


class Job(Protocol):
    """What a backlog needs of a `Unit`."""

    step: Step
    record: UnitRecord

    @property
    def rank(self) -> tuple[int, int]: ...
    def put_on_agenda(self) -> None: ...
    def touch(self) -> None: ...


class Backlog:
    """Only the first job in a host's line is woken. Once it has left the line, so is the next."""

    def __init__(self) -> None:
        self._limit: int | None = None
        self._bytes = Counter[str]()
        self._total = 0
        self._lines: dict[str, list[tuple[int, tuple[int, int], Job]]] = {}

    def set_limit(self, limit: int | None) -> None:
        if limit != self._limit:
            self._limit = limit
            for host in list(self._lines):
                self._wake(host)

    def add(self, job: Job, host: str) -> int:
        """Count an attempt that is under way. Returns its bytes."""
        self._bytes[host] += (size := _size(job))
        self._total += size
        return size

    def remove(self, job: Job, host: str) -> None:
        self._bytes[host] -= (size := _size(job))
        self._total -= size
        if not self._bytes[host]:
            del self._bytes[host]
        self._wake(host)

    @property
    def has_room_everywhere(self) -> bool:
        """If so, nobody need work out where a job goes in order to ask `holds_back`."""
        return not self._lines and (self._limit is None or self._total < self._limit)

    def holds_back(self, job: Job, host: str) -> bool:
        return self._is_full(host) or self._first(host) not in (None, job)

    def join_line(self, job: Job) -> None:
        """The job's place follows from its record, so it is the same after a failover."""
        host, since = job.record.held_back_for, job.record.held_back_at
        assert host is not None and since is not None
        heappush(self._lines.setdefault(host, []), (since, job.rank, job))
        self._wake(host)  # It may rank first, among those that joined in the same millisecond.

    def leave_line(self, job: Job) -> None:
        if (host := job.record.held_back_for) is not None:
            job.record.held_back_for = job.record.held_back_at = None
            job.touch()
            self._wake(host)

    def _is_full(self, host: str) -> bool:
        return self._limit is not None and self._bytes[host] >= max(1, self._limit)

    def _wake(self, host: str) -> None:
        if host in self._lines and (job := self._first(host)) and not self._is_full(host):
            job.put_on_agenda()

    def _first(self, host: str) -> Job | None:
        """Entries of jobs that have left the line are dropped as they come to the front."""
        line = self._lines.get(host, [])
        while line:
            since, _, job = line[0]
            if (job.record.held_back_for, job.record.held_back_at) == (host, since):
                return job
            heappop(line)
        self._lines.pop(host, None)
        return None


def _size(job: Job) -> int:
    """A wait counts for nothing. It may last for days, and be waiting for what a job behind it would write."""
    command = job.step.command
    return _BYTES_AN_ATTEMPT + len(command.encode()) + job.record.env_bytes if command else 0
