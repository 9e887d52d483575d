import dramatiq
from dramatiq.brokers.redis import RedisBroker

from benchmarks import peers

SETUPS = [
    ["dramatiq", __name__, "--processes", processes, "--threads", threads, "--skip-logging"]
    for processes, threads in (("1", "8"), ("2", "4"))
]
# An idle worker polls. By default its pauses grow to a second, which would be unfair in the test of one job.
ENV = {"dramatiq_worker_timeout": "10"}
dramatiq.set_broker(RedisBroker(url=peers.URL, middleware=[]))


@dramatiq.actor
def job(steps):
    peers.work()
    if steps > 1:
        job.send(steps - 1)


def enqueue(count, steps):
    for _ in range(count):
        job.send(steps)
