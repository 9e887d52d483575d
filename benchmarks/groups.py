"""How busy one-second jobs keep a group of uneven hosts. Smaller: python -m benchmarks.groups HOSTS SECONDS"""

import sys
from collections import Counter

from benchmarks.report import cluster_of, figure, heading

LIMITS = (1, 2, 3, 5, 8)
WARM_UP_S = 2


def measure(host_count, seconds):
    """Each job notes its own start and end. A slot is busy between those, and not while a shell starts or ends."""
    limits = {f"host{number}": LIMITS[number % len(LIMITS)] for number in range(host_count)}
    with cluster_of() as cluster:
        hosts = {host: {"max_running": limit} for host, limit in limits.items()}
        cluster.start(hosts, config={"groups": {"pool": list(limits)}})
        log = cluster.folder / "spans"
        command = f'began=$EPOCHREALTIME; sleep 1; echo "$JOBNET_HOST $began $EPOCHREALTIME" >> {log}'
        job = {"for_each": f"1..{sum(limits.values()) * seconds}", "exec_agent": "pool", "command": command}
        status = cluster.client.wait(cluster.submit({"job": job}, shell="bash", env={"LC_ALL": "C"}))
        spans = [(host, float(began), float(ended)) for host, began, ended in map(str.split, log.open())]
    assert status.state == "succeeded" and len(spans) == len(status.jobs), status.counts
    # After the last start there is no job left with which to fill a slot.
    first, last = min(began for _, began, _ in spans) + WARM_UP_S, max(began for _, began, _ in spans)
    busy = Counter()
    for host, began, ended in spans:
        busy[host] += max(0, min(ended, last) - max(began, first)) / (last - first)
    share = busy.total() / sum(limits.values())
    name = f"{len(spans):,} one-second jobs on {host_count} hosts of 1 to {max(limits.values())} slots"
    figure(name, f"{share:.1%} busy", "at least 95%", share >= 0.95)
    figure("  The least busy host", f"{min(busy[host] / limit for host, limit in limits.items()):.1%}")
    figure("  Attempts that were handed back", f"{sum(job.attempt - 1 for job in status.jobs)}")


def main(host_count=20, seconds=30):
    heading("Host groups")
    measure(host_count, seconds)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
