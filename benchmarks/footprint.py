"""Memory on a host, CPU at rest, and how long a command takes to start."""

import statistics
import subprocess
import sys
import time
from collections import Counter

import psutil

from benchmarks.report import chain, cluster_of, figure, heading, timed_run
from tests.support.processes import BIN, clean_environment
from tests.support.waiting import eventually

IDLE_S = 20


def resident_mb(processes):
    """With the pages of a mapped file counted once, as on a host that runs nothing else."""
    own, files = 0, Counter()
    for process in processes:
        for region in process.memory_maps():
            own += region.anonymous
            files[region.path] = max(files[region.path], region.rss - region.anonymous)
    return (own + files.total()) / 1e6


def memory(running, target_mb):
    with cluster_of({"agent1": {"max_running": running}}) as cluster:
        agent = cluster.agents["agent1"]
        run = cluster.submit({"job": {"for_each": f"1..{running}", "command": "exec sleep 600"}})
        cluster.await_counts(run, running=running)
        eventually(lambda: len(agent.keeper.children()) == running)
        time.sleep(1)
        ours = [psutil.Process(agent.pid), agent.keeper]
        used, rss = resident_mb(ours), sum(process.memory_info().rss for process in ours) / 1e6
        measured = f"{used:.0f} MB (RSS adds up to {rss:.0f})"
        figure(
            f"Agent and keeper with {running:,} running jobs", measured, f"at most {target_mb} MB", used <= target_mb
        )


def at_rest(cluster):
    agent = cluster.agents["agent1"]
    pids = {"manager": cluster.manager.pid, "agent": agent.pid, "keeper": agent.keeper.pid, "Redis": cluster.redis.pid}
    processes = {name: psutil.Process(pid) for name, pid in pids.items()}
    for process in processes.values():
        process.cpu_percent()
    time.sleep(IDLE_S)
    for name, process in processes.items():
        percent = process.cpu_percent()
        figure(f"Idle {name}", f"{percent:.2f}% of a core", "under 1%", percent < 1)


def status_command(cluster):
    timed_run(cluster, cluster.write(chain(10)))
    commands = [BIN / "jobnet", "status", cluster.client.runs()[0].id], [sys.executable, "-c", "import redis"]

    def seconds(command):
        began = time.perf_counter()
        subprocess.run(command, env=clean_environment(**cluster.env), stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began

    ours, base = map(statistics.median, zip(*([*map(seconds, commands)] for _ in range(15)), strict=True))
    measured = f"{ours / base:.2f}x ({ours * 1000:.0f} ms, {base * 1000:.0f} ms)"
    figure("`jobnet status` against importing redis", measured, "at most 3x", ours <= 3 * base)


def main():
    heading("Footprint")
    memory(200, 55)
    memory(2000, 100)
    with cluster_of({"agent1": {}}) as cluster:
        status_command(cluster)
        at_rest(cluster)


if __name__ == "__main__":
    main()
