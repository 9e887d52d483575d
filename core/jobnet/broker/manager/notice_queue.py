"""RQ paces the tries of notices: a queue for each channel, with growing pauses between tries.

The stream stays the record of what is undelivered, and a job holds only an entry's id. So a job that a crash
took from RQ is simply made again.
"""

import os
from collections.abc import Callable, Collection, Sequence
from hashlib import sha256
from types import FrameType
from typing import Any

import redis
from rq import Queue, Retry, SimpleWorker
from rq.job import Job, JobStatus
from rq.scheduler import RQScheduler
from rq.serializers import JSONSerializer

from jobnet.broker.transport.address import Address

_TRY_TIMEOUT_S = 30
Deliver = Callable[[str, int, bool], bool]
"""Takes an entry's id, the number of this try, and whether it is the last. False asks for another."""


class _TryAgain(Exception):
    pass


class _Worker(SimpleWorker):
    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        """At once, so that it never outlives its manager. The next worker repeats a try that was cut short."""
        os._exit(0)

    def handle_job_failure(self, job: Job, queue: Queue, *arguments: Any, **options: Any) -> None:
        """A channel that fails goes last, so that the others' backlogs never wait for its."""
        self._ordered_queues.sort(key=lambda other: other.name == queue.name)
        super().handle_job_failure(job, queue, *arguments, **options)


class NoticeQueue:
    def __init__(self, address: Address, channels: Collection[str], pauses_s: Sequence[int]) -> None:
        self._redis = redis.Redis(connection_pool=redis.ConnectionPool(**address.options, protocol=2))
        self._retry = Retry(len(pauses_s), pauses_s)
        self._queues = {
            channel: Queue(_queue_name(channel), self._redis, serializer=JSONSerializer) for channel in channels
        }
        # With one name for all, the lock that a killed worker left is the next one's own.
        self._scheduler = RQScheduler(self._queues.values(), self._redis, serializer=JSONSerializer, name="jobnet")

    def take(self, entry: str, channel: str) -> None:
        """Safe to repeat. A notice that is pausing between tries keeps its turn."""
        queue = self._queues.get(channel) or next(iter(self._queues.values()))
        [job] = Job.fetch_many([job_id := f"notice-{entry}"], self._redis, JSONSerializer)
        if job and job.get_status() is JobStatus.SCHEDULED and job.origin == queue.name:
            return
        if job:
            job.delete()
        queue.enqueue_call(
            "deliver", [entry], timeout=_TRY_TIMEOUT_S, result_ttl=0, failure_ttl=60, job_id=job_id, retry=self._retry
        )

    def queue_due_tries(self) -> None:
        if not self._scheduler.acquired_locks:
            self._scheduler.acquire_locks()  # type: ignore[no-untyped-call]
        self._scheduler.enqueue_scheduled_jobs()  # type: ignore[no-untyped-call]

    def work(self, deliver: Deliver) -> None:
        """In the main thread, until the broker fails. Whatever function a job names, `deliver` is what runs."""
        most_retries = self._retry.max

        class Delivery(Job):
            @property
            def func(self) -> Callable[[str], None]:
                return self.try_once

            def try_once(self, entry: str) -> None:
                left = self.retries_left or 0
                if not deliver(entry, 1 + most_retries - left, not left):
                    raise _TryAgain

        queues = list(self._queues.values())
        _Worker(queues, connection=self._redis, job_class=Delivery, serializer=JSONSerializer).work()


def _queue_name(channel: str) -> str:
    """A channel's name may hold the commas and colons by which RQ takes its own apart."""
    return f"jobnet-{sha256(channel.encode()).hexdigest()[:16]}"
