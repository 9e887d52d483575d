"""A thousand stand-in hosts on one broker: what they cost while idle, and a run of a million units."""

import statistics
import time

import psutil

from benchmarks.report import ROUNDS, chain, cluster_of, figure, heading, peak_mb, timed_run
from benchmarks.stand_ins import stand_ins

HOSTS = [f"host{number}" for number in range(1000)]
UNITS, CHAIN, IDLE_S = 1_000_000, 500, 20


def step_ms(cluster):
    """Of a chain on the one real agent."""
    file = cluster.write(chain(CHAIN))
    return statistics.median(timed_run(cluster, file) for _ in range(ROUNDS)) / CHAIN * 1000


def idle_percent(*services):
    processes = [psutil.Process(service.pid) for service in services]
    for process in processes:
        process.cpu_percent()
    time.sleep(IDLE_S)
    return [process.cpu_percent() for process in processes]


def seconds_to_list_hosts(cluster):
    began = time.perf_counter()
    listed = cluster.jobnet("hosts").stdout
    assert listed.count("online") == len(HOSTS) + 1
    return time.perf_counter() - began


def largest_run(units):
    """A `for_each` on each host. Each of those is a unit too, and so is the root."""
    jobs = units - len(HOSTS) - 1
    shares = {host: len(range(number, jobs, len(HOSTS))) for number, host in enumerate(HOSTS)}
    return {
        "jobs": {host: {"for_each": f"1..{n}", "exec_agent": host, "command": "true"} for host, n in shares.items()}
    }


def main():
    heading("A thousand hosts")
    with cluster_of({"agent1": {}}) as cluster:
        alone = step_ms(cluster)
        with stand_ins(cluster, HOSTS, slots=64):
            manager, redis = idle_percent(cluster.manager, cluster.redis)
            figure("Idle manager", f"{manager:.1f}% of a core", "under 5%", manager < 5)
            figure("Idle Redis", f"{redis:.1f}% of a core", "under 25%", redis < 25)
            among = step_ms(cluster)
            measured = f"{among / alone:.2f}x ({among:.2f} ms, {alone:.2f} ms)"
            figure("A chain's step, against one host", measured, "at most 1.5x", among <= 1.5 * alone)
            listing = statistics.median(seconds_to_list_hosts(cluster) for _ in range(ROUNDS))
            figure("jobnet hosts", f"{listing:.2f} s", "under 1 s", listing < 1)
            seconds = timed_run(cluster, cluster.write(largest_run(UNITS)))
            redis_mb = cluster.redis.client.info("memory")["used_memory_peak"] / 1e6
            figure(f"A run of {UNITS:,} units", f"{seconds:.0f} s, {UNITS / seconds:,.0f} a second", "completes", True)
            figure("  peak memory", f"manager {peak_mb(cluster.manager):.0f} MB, Redis {redis_mb:.0f} MB")


if __name__ == "__main__":
    main()
