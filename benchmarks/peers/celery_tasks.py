from celery import Celery

from benchmarks import peers

_QUIET = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel", "ERROR"]
SETUPS = [
    ["celery", "--app", __name__, "worker", "--pool", pool, "--concurrency", "8", *_QUIET]
    for pool in ("prefork", "threads")
]
ENV = {}
app = Celery(broker=peers.URL.replace("unix://", "redis+socket://"))
app.conf.update(task_ignore_result=True, worker_prefetch_multiplier=0)


@app.task
def job(steps):
    peers.work()
    if steps > 1:
        job.delay(steps - 1)


def enqueue(count, steps):
    with app.producer_or_acquire() as producer:
        for _ in range(count):
            job.apply_async([steps], producer=producer)
