from rq import Queue

from benchmarks import peers

SETUPS = [["rq.cli", "worker-pool", "-n", "8", "-w", "rq.worker.SimpleWorker", "--url", peers.URL, "--quiet"]]
ENV = {}
queue = Queue(connection=peers.connection)


def job(steps):
    peers.work()
    if steps > 1:
        enqueue(1, steps - 1)


def enqueue(count, steps):
    queue.enqueue_many([Queue.prepare_data(job, [steps], result_ttl=0) for _ in range(count)])
