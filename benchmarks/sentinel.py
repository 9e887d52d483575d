"""What Sentinel costs in dispatch, and how long jobs take to start again when a machine is lost.

`--small` is a quick look, and `--dispatch` or `--losses` runs one half.
Losing machines needs root, for its network namespaces.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from benchmarks.report import ROUNDS, chain, fan_out, figure, heading, timed_run
from tests.support.cluster import Cluster
from tests.support.machines import three_machines
from tests.support.sentinel import PASSWORD, Trio
from tests.support.waiting import eventually

_IS_SMALL = "--small" in sys.argv
FAN_OUT, CHAIN, SINGLES, _ROUNDS = (1000, 100, 20, 1) if _IS_SMALL else (10_000, 500, 100, ROUNDS)
_STEPS = 1000


def time_dispatch(has_sentinel):
    """Both by TCP on loopback, so that only Sentinel differs. All three nodes sync to the one disk."""
    with tempfile.TemporaryDirectory(prefix="jn-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        trio = Trio(folder / "trio", down_after_ms=4000).start() if has_sentinel else None
        with closing(Cluster(folder, trio, tcp=True, password=PASSWORD)) as cluster:
            cluster.start({"agent1": {"max_running": 8}})
            timed_run(cluster, cluster.write(fan_out(200)))
            one, singles = cluster.write(chain(1)), []
            for _ in range(SINGLES):
                time.sleep(0.02)
                singles.append(timed_run(cluster, one))
            step_s = timed_run(cluster, cluster.write(chain(CHAIN))) / CHAIN
            rate = FAN_OUT / timed_run(cluster, cluster.write(fan_out(FAN_OUT)))
            return rate, step_s * 1000, statistics.median(singles) * 1000


def dispatch():
    heading(f"Sentinel's cost: medians of {_ROUNDS} interleaved rounds")
    rounds = [(time_dispatch(False), time_dispatch(True)) for _ in range(_ROUNDS)]
    for name, own in zip(("One Redis", "Three nodes and sentinels"), zip(*rounds, strict=True), strict=True):
        rate, step_ms, one_ms = map(statistics.median, zip(*own, strict=True))
        figure(name, f"{rate:,.0f} jobs/s, {step_ms:.2f} ms a step, {one_ms:.2f} ms for one")


def longest_gap(machines, host, harm, folder):
    """Seconds between two starts in a chain of jobs on a host that is spared. The jobs note their own times."""
    (times := folder / "times").write_text("")
    command = f"date +%s.%N >> {times}; sleep 0.05"
    jobs = {name: job | {"command": command} for name, job in chain(_STEPS)["jobs"].items()}
    (file := folder / "load.json").write_text(json.dumps({"exec_agent": host, "jobs": jobs}))
    run = machines.client.submit(file)

    def await_starts(count):
        """Each step of a chain needs the broker, a leading manager and the agent."""
        enough = len(times.read_text().split()) + count
        eventually(lambda: len(times.read_text().split()) >= enough, timeout=120)

    await_starts(5)
    harm()
    await_starts(20)
    starts = [float(line) for line in times.read_text().split()]
    eventually(lambda: machines.client.kill(run))
    return max(later - earlier for earlier, later in pairwise(starts))


def losses():
    heading("Until jobs start again, with the shipped settings, TLS and hosts' logins")
    with tempfile.TemporaryDirectory(prefix="jn-") as name, three_machines(Path(name)) as machines:
        for harm, done in (("crash", "killed"), ("cut_off", "cut off"), ("switch_over", "switched over")):
            for has_primary, leads in ((True, True), (True, False), (False, True), (False, False)):
                if harm == "switch_over" and not (has_primary and leads):
                    continue
                gaps = []
                for _ in range(_ROUNDS):
                    victim = machines.cast(has_primary=has_primary, leads=leads)
                    spared = next(server for server in machines if server is not victim)
                    gaps.append(longest_gap(machines, spared.name, getattr(victim, harm), Path(name)))
                    victim.come_back()
                    machines.await_health()
                what = f"{'The primary' if has_primary else 'A replica'} and {'the leader' if leads else 'a standby'}"
                measured = ", ".join(f"{gap:.1f} s" for gap in gaps)
                figure(f"{what}, {done}", measured, "at most 20 s", max(gaps) <= 20)


def main():
    if "--losses" not in sys.argv:
        dispatch()
    if "--dispatch" not in sys.argv and os.geteuid() == 0:
        losses()


if __name__ == "__main__":
    main()
