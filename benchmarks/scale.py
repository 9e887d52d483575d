"""Large runs and long queues: the cost of a job must not grow with their size."""

import re
import statistics
import time
from pathlib import Path

from benchmarks.report import chain, cluster_of, fan_out, figure, heading, timed_run, wide_join
from jobnet.broker.agent.session import HostSession
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import Leader
from jobnet.model.admission import Limits
from jobnet.model.messages import Attempt, Ended

SMALL, LARGE = 10_000, 100_000


def seconds_and_peak_mb(jobnet):
    with cluster_of({"agent1": {"max_running": 8}}) as cluster:
        seconds = timed_run(cluster, cluster.write(jobnet))
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{cluster.manager.pid}/status").read_text())
        return seconds, int(peak[1]) * 1024 / 1e6


def large_runs():
    for name, shape in ("fan-out", fan_out), ("wide join", wide_join), ("chain", chain):
        (small, _), (large, peak) = seconds_and_peak_mb(shape(SMALL)), seconds_and_peak_mb(shape(LARGE))
        measured = f"{large / small:.1f}x ({large:.1f} s, {small:.1f} s)"
        figure(f"100,000 jobs against 10,000: {name}", measured, "at most 11x", large <= 11 * small)
        figure("  the manager's peak memory", f"{peak:.0f} MB", "under 300 MB", peak < 300)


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


def main():
    heading("Scale")
    few, many = seconds_to_free_a_slot(100), seconds_to_free_a_slot(LARGE)
    measured = f"{many / few:.2f}x ({many * 1000:.2f} ms, {few * 1000:.2f} ms)"
    figure("Freeing a slot with 100,000 waiting against 100", measured, "at most 1.5x", many <= 1.5 * few)
    large_runs()


if __name__ == "__main__":
    main()
