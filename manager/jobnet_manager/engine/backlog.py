"""A bound on what each host's attempts may take of the broker's memory, and the jobs that it holds back."""

from collections import defaultdict

from jobnet_manager.engine.line import Line, Waiter

_BYTES_AN_ATTEMPT = 512
"""Stands for an attempt's id, its small settings and the broker's own bookkeeping."""
SMALL_ENV_BYTES = 256
"""An environment up to this size is among those small settings, so most records need not say how large theirs is."""


class Backlog:
    """Only the first job in a host's line is woken. Once it has left the line, so is the next."""

    def __init__(self) -> None:
        self._limit: int | None = None
        self._bytes = defaultdict[str, int](int)
        self._total = 0
        self._lines: dict[str, Line[Waiter]] = {}

    def set_limit(self, limit: int | None) -> None:
        if limit != self._limit:
            self._limit = limit
            for host in list(self._lines):
                self._wake(host)

    def add(self, job: Waiter, host: str) -> int:
        """Count an attempt that is under way. Returns its bytes."""
        self._bytes[host] += (size := _size(job))
        self._total += size
        return size

    def remove(self, job: Waiter, host: str) -> None:
        self._bytes[host] -= (size := _size(job))
        self._total -= size
        if not self._bytes[host]:
            del self._bytes[host]
        self._wake(host)

    @property
    def has_room_everywhere(self) -> bool:
        """If so, nobody need work out where a job goes in order to ask `holds_back`."""
        return not self._lines and (self._limit is None or self._total < self._limit)

    def holds_back(self, job: Waiter, host: str) -> bool:
        return self._is_full(host) or self._first(host) not in (None, job)

    def join_line(self, job: Waiter) -> None:
        host = job.record.held_back_for
        assert host is not None
        if host not in self._lines:
            self._lines[host] = Line(lambda record: record.held_back_at if record.held_back_for == host else None)
        self._lines[host].join(job)
        self._wake(host)  # It may go ahead of the first.

    def leave_line(self, job: Waiter) -> None:
        if (host := job.record.held_back_for) is not None:
            job.record.held_back_for = job.record.held_back_at = None
            job.touch()
            self._wake(host)

    def _is_full(self, host: str) -> bool:
        return self._limit is not None and self._bytes.get(host, 0) >= max(1, self._limit)

    def _wake(self, host: str) -> None:
        if host in self._lines and (job := self._first(host)) and not self._is_full(host):
            job.put_on_agenda()

    def _first(self, host: str) -> Waiter | None:
        if host in self._lines and (job := self._lines[host].first()):
            return job
        self._lines.pop(host, None)
        return None


def _size(job: Waiter) -> int:
    """A wait counts for nothing. It may last for days, and be waiting for what a job behind it would write."""
    command = job.step.command
    return _BYTES_AN_ATTEMPT + len(command.encode()) + job.record.env_bytes if command else 0
