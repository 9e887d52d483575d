"""How fast files become runs, and what watching a large folder costs.

Every time counts from the moment at which the file has been unchanged for its `settle`, so it is what jobnet adds.
`python -m benchmarks.arrivals BURST OLD_FILES SECONDS` runs it at other sizes.
"""

import sys
import time

import psutil

from benchmarks.report import cluster_of, figure, heading
from jobnet.broker.keys import Key, WatchKey
from jobnet.client.schedules import Schedules
from tests.support.waiting import eventually

SETTLE_S = 1
ARRIVALS = 5


def filled(folder, count):
    folder.mkdir()
    for number in range(count):
        (folder / f"file_{number:06}.csv").touch()
    return folder


def watch(cluster, folder, existing):
    on_file = {"host": "agent1", "glob": f"{folder}/*.csv", "existing": existing, "settle": f"{SETTLE_S}s"}
    schedule, jobs = {"on_file": on_file, "timezone": "UTC"}, {"job": {"command": "true"}}
    Schedules(cluster.client).add(cluster.write({"schedule": schedule, "overlap": "allow", "jobs": jobs}))
    eventually(lambda: cluster.redis.client.hlen(WatchKey.REPORTS.of("agent1")), 600)


def seconds_to_runs(cluster, count, change):
    """Until so many more runs are stored."""
    runs = cluster.redis.client.hlen(Key.RUNS) + count
    change()
    settled = time.monotonic() + SETTLE_S
    eventually(lambda: cluster.redis.client.hlen(Key.RUNS) >= runs, 600)
    return time.monotonic() - settled


def burst(count):
    with cluster_of({"agent1": {"max_running": 20, "max_waiting": count}}) as cluster:
        staged, folder = filled(cluster.folder / "staged", count), filled(cluster.folder / "in", 0)
        watch(cluster, folder, "run")
        seconds = seconds_to_runs(cluster, count, lambda: staged.rename(folder))
        figure(
            f"{count:,} files that settle at once have their runs", f"{seconds:.1f} s", "at most 60 s", seconds <= 60
        )
        eventually(lambda: not cluster.redis.client.scard(Key.RUNS_OPEN), 600)
        assert [run.ended_well for run in cluster.client.runs(limit=None)] == [True] * count


def large_folder(count, idle_s):
    with cluster_of({"agent1": {}}) as cluster:
        folder, agent = filled(cluster.folder / "in", count), cluster.agents["agent1"]
        time.sleep(0.1)
        watch(cluster, folder, "ignore")
        time.sleep(4)  # Its second reading of the folder is part of starting.
        [child] = set(psutil.Process(agent.pid).children()) - {agent.keeper}
        share = child.cpu_percent(idle_s)
        figure(f"Watching {count:,} old files", f"{share:.2f}% of a core", "under 2%", share < 2)
        figure("The process that watches them", f"{child.memory_info().rss / 1e6:.0f} MB")
        size = cluster.redis.client.memory_usage(WatchKey.FILES.of("agent1", "jobnet"))
        figure("The broker's memory of them", f"{size / 1e6:.1f} MB")
        new = (folder / f"new_{number}.csv" for number in range(ARRIVALS))
        seconds = max(seconds_to_runs(cluster, 1, file.touch) for file in new)
        figure(f"An arrival there has its run, slowest of {ARRIVALS}", f"{seconds:.1f} s", "at most 5 s", seconds <= 5)
        old = [folder / f"file_{number:06}.csv" for number in range(0, count, count // 100)]
        seconds = seconds_to_runs(cluster, len(old), lambda: [file.write_text("again") for file in old])
        figure(f"A rewrite has its run, slowest of {len(old)}", f"{seconds:.1f} s", "at most 60 s", seconds <= 60)


def main(burst_count=10_000, old_files=100_000, idle_s=90):
    heading("Files that arrive")
    burst(burst_count)
    large_folder(old_files, idle_s)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
