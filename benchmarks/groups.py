"""How busy one-second jobs keep a group of uneven hosts. Smaller: python -m benchmarks.groups HOSTS SECONDS"""

import sys
from collections import Counter

from benchmarks.report import cluster_of, figure, heading

LIMITS = (1, 2, 3, 5, 8)
WARM_UP_S = 2


def busy_shares(cluster, slots_by_target, seconds):
    """How many slots were busy on each host, on average, and the run's status.

    Each job notes its own start and end. A slot is busy between those, and not while a shell starts or ends.
    """
    log = cluster.folder / "spans"
    log.write_text("")
    command = f'began=$EPOCHREALTIME; sleep 1; echo "$JOBNET_HOST $began $EPOCHREALTIME" >> {log}'
    jobs = {
        target: {"for_each": f"1..{slots * seconds}", "exec_agent": target, "command": command}
        for target, slots in slots_by_target.items()
    }
    status = cluster.client.wait(cluster.submit(jobs, shell="bash", env={"LC_ALL": "C"}))
    spans = [(host, float(began), float(ended)) for host, began, ended in map(str.split, log.read_text().splitlines())]
    assert status.state == "succeeded" and len(spans) == len(status.jobs), status.counts
    # After the last start there is no job left with which to fill a slot.
    first, last = min(began for _, began, _ in spans) + WARM_UP_S, max(began for _, began, _ in spans)
    busy = Counter()
    for host, began, ended in spans:
        busy[host] += max(0, min(ended, last) - max(began, first)) / (last - first)
    return busy, status


def main(host_count=20, seconds=30):
    heading("Host groups")
    limits = {f"host{number}": LIMITS[number % len(LIMITS)] for number in range(host_count)}
    slots = sum(limits.values())
    with cluster_of() as cluster:
        hosts = {host: {"max_running": limit} for host, limit in limits.items()}
        cluster.start(hosts, config={"groups": {"pool": list(limits)}})
        busy, status = busy_shares(cluster, {"pool": slots}, seconds)
        named, _ = busy_shares(cluster, limits, seconds)
    name = f"{len(status.jobs):,} one-second jobs on {host_count} hosts of 1 to {max(limits.values())} slots"
    figure(name, f"{busy.total() / slots:.1%} busy", "at least 95%", busy.total() / slots >= 0.95)
    figure("  The least busy host", f"{min(busy[host] / limit for host, limit in limits.items()):.1%}")
    figure("  Attempts that were handed back", f"{sum(job.attempt - 1 for job in status.jobs)}")
    figure("  The same jobs, queued on named hosts", f"{named.total() / slots:.1%} busy")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
