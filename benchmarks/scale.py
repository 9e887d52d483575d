"""Large runs and long queues: the cost of a job must not grow with their size."""

import random
import statistics
import time
from base64 import b85encode

import psutil

from benchmarks.report import chain, cluster_of, fan_out, figure, heading, peak_mb, timed_run, wide_join
from jobnet.broker.agent.session import HostSession
from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import Leader
from jobnet.model.admission import Limits
from jobnet.model.messages import Attempt, Ended
from tests.support.waiting import eventually

SMALL, LARGE = 10_000, 100_000


def seconds_and_peak_mb(jobnet):
    with cluster_of({"agent1": {"max_running": 8}}) as cluster:
        seconds = timed_run(cluster, cluster.write(jobnet))
        return seconds, peak_mb(cluster.manager)


def large_runs():
    for name, shape in ("fan-out", fan_out), ("wide join", wide_join), ("chain", chain):
        (small, _), (large, peak) = seconds_and_peak_mb(shape(SMALL)), seconds_and_peak_mb(shape(LARGE))
        measured = f"{large / small:.1f}x ({large:.1f} s, {small:.1f} s)"
        figure(f"100,000 jobs against 10,000: {name}", measured, "at most 11x", large <= 11 * small)
        figure("  the manager's peak memory", f"{peak:.0f} MB", "under 300 MB", peak < 300)


def long_list():
    """The longest list that a job may write, of items that hardly compress."""
    with cluster_of({"agent1": {"max_running": 8}}) as cluster:
        chance, items = random.Random(0), cluster.folder / "items"
        items.write_text("".join(f"ID={b85encode(chance.randbytes(132)).decode()}\n" for _ in range(LARGE)))
        source = {"command": f'cat {items} > "$JOBNET_OUTPUT"', "outputs": ["ID"]}
        copies = {"after": "list", "for_each": {"output": "ID"}, "command": "true"}
        seconds = timed_run(cluster, cluster.write({"jobs": {"list": source, "job": copies}}))
        peak = peak_mb(cluster.manager)
    figure("100,000 copies from an output of 16 MiB", f"{seconds:.1f} s", "under 120 s", seconds < 120)
    figure("  the manager's peak memory", f"{peak:.0f} MB", "under 400 MB", peak < 400)


def seconds_to_free_a_slot(waiting):
    """The script that ends one job and starts the next, with the queue topped up between calls."""
    with cluster_of() as cluster:
        leader, session = Leader(cluster.broker, "benchmark"), HostSession(cluster.broker, "host")
        leader.claim()
        session.attach("benchmark", "benchmark", {})
        session.configure({"": Limits(1, 1_000_000), "class": Limits(1)})

        def arrive(numbers):
            commit = Commit()
            commit.send("host", [Attempt(f"run/job[{number}]#1", "class", "true") for number in numbers], 0)
            leader.commit(commit)
            [arrivals] = session.read({}).arrivals
            return session.admit([arrivals.entry], arrivals.attempts)

        [running] = arrive([0]).granted
        for first in range(1, waiting, 1000):
            arrive(range(first, min(first + 1000, waiting + 1)))
        times = []
        for number in range(waiting + 1, waiting + 2001):
            began = time.perf_counter()
            [running] = session.report([Ended(running.id, exit_code=0)]).granted
            times.append(time.perf_counter() - began)
            arrive([number])
        return statistics.median(times)


def cost_of_draining(count):
    """The bytes that the broker appends to its file, and the manager's CPU seconds, while a queue of runs drains.

    Packing counts too. A short queue would otherwise be gone before the manager begins that, and a long one would not.
    """
    with cluster_of({"agent1": {}}) as cluster:
        redis, manager = cluster.redis.client, psutil.Process(cluster.manager.pid)
        redis.config_set("auto-aof-rewrite-percentage", 0)
        jobnet = {"name": "often", "overlap": "queue"}
        first = cluster.submit({"job": {"command": "true", "hold": True}}, **jobnet)
        file = cluster.write({"jobs": {"job": {"command": "true"}}, **jobnet})
        runs = [cluster.client.submit(file) for _ in range(count)]
        eventually(lambda: cluster.client.summary(runs[-1]).message)

        def spent():
            return redis.info("persistence")["aof_current_size"], sum(manager.cpu_times()[:2])

        before = spent()
        cluster.client.release(first, "job")
        assert cluster.client.wait(runs[-1]).ended_well
        eventually(lambda: not redis.exists(Key.RUNS_TO_PACK))
        return [end - start for start, end in zip(before, spent(), strict=True)]


def queued_runs():
    (few_bytes, few_s), (many_bytes, many_s) = cost_of_draining(100), cost_of_draining(1440)
    measured = f"{many_bytes / few_bytes:.1f}x ({many_bytes / 1e6:.1f} MB, {few_bytes / 1e6:.2f} MB)"
    figure("Draining 1,440 queued runs against 100: writes", measured, "at most 20x", many_bytes <= 20 * few_bytes)
    measured = f"{many_s / few_s:.1f}x ({many_s:.2f} s, {few_s:.2f} s)"
    figure("  the manager's CPU", measured, "at most 20x", many_s <= 20 * few_s)


def wide_stages():
    """Three stages of 400 jobs. Each job comes after the whole stage before, and those of the first have an output."""
    first, second, third = ([f"{stage}{n}" for n in range(400)] for stage in "ABC")
    jobs = {name: {"command": f'echo {name}=1 > "$JOBNET_OUTPUT"', "outputs": [name]} for name in first}
    for stage, before in (second, first), (third, second):
        jobs |= {name: {"command": "true", "after": before} for name in stage}
    seconds, _ = seconds_and_peak_mb({"jobs": jobs})
    figure("Three stages of 400 jobs, with outputs", f"{seconds:.1f} s", "under 10 s", seconds < 10)


def main():
    heading("Scale")
    few, many = seconds_to_free_a_slot(100), seconds_to_free_a_slot(LARGE)
    measured = f"{many / few:.2f}x ({many * 1000:.2f} ms, {few * 1000:.2f} ms)"
    figure("Freeing a slot with 100,000 waiting against 100", measured, "at most 1.5x", many <= 1.5 * few)
    queued_runs()
    wide_stages()
    large_runs()
    long_list()


if __name__ == "__main__":
    main()
