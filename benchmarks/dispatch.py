"""Throughput and latency against Dramatiq, Celery and RQ, in interleaved rounds."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.report import ROUNDS, chain, cluster_of, fan_out, figure, heading, timed_run
from benchmarks.slow_disk import SYNC_MS, slow_disk
from jobnet_agent.keeper import spawn_calls
from tests.support.redis_server import RedisServer

FAN_OUT, CHAIN, SINGLES, AT_ONCE = 10_000, 500, 100, 8
MANY_SLOTS = 64
SLOW = f"jobnet, with syncs of {SYNC_MS} ms"
PEERS = {"Dramatiq": "dramatiq", "Celery": "celery", "RQ": "rq"}
CHART = Path(__file__).parent.parent / "docs" / "images" / "dispatch.svg"


def time_jobnet():
    with cluster_of({"agent1": {"max_running": AT_ONCE}}) as cluster:
        timed_run(cluster, cluster.write(fan_out(200)))
        one, singles = cluster.write(chain(1)), []
        for _ in range(SINGLES):
            time.sleep(0.02)
            singles.append(timed_run(cluster, one))
        return {
            "one": statistics.median(singles),
            "chain": timed_run(cluster, cluster.write(chain(CHAIN))),
            "fan_out": timed_run(cluster, cluster.write(fan_out(FAN_OUT))),
        }


def time_jobnet_on_a_slow_disk():
    with slow_disk():
        return time_jobnet()


def time_many_slots():
    with cluster_of({"agent1": {"max_running": MANY_SLOTS}}) as cluster:
        timed_run(cluster, cluster.write(fan_out(200)))
        return timed_run(cluster, cluster.write(fan_out(FAN_OUT)))


def share_kept_on_a_slow_disk():
    fast = time_many_slots()
    with slow_disk():
        return fast / time_many_slots()


def syncs_a_step():
    """Of Redis and the keeper together, with heartbeats and all else that they sync meanwhile."""
    with slow_disk() as syncs, cluster_of({"agent1": {"max_running": AT_ONCE}}) as cluster:
        timed_run(cluster, cluster.write(chain(1)))
        before = syncs()
        timed_run(cluster, cluster.write(chain(CHAIN)))
        return (syncs() - before) / CHAIN


def time_peer(module):
    with tempfile.TemporaryDirectory(prefix="jn-") as folder:
        redis = RedisServer(Path(folder), settings={"appendonly": "no"}).start()
        try:
            command = [sys.executable, "-m", "benchmarks.peers", module, *map(str, (FAN_OUT, CHAIN, SINGLES))]
            return json.loads(subprocess.check_output(command, env=os.environ | {"PEER_BROKER": redis.url}))
        finally:
            redis.kill()


def time_bare_spawning():
    environment = dict(os.environb)

    def spawn(count, at_once):
        began = time.perf_counter()
        for number in range(count + at_once):
            if number >= at_once:
                os.wait()
            if number < count:
                os.posix_spawn("/bin/sh", ["sh", "-c", "true"], environment)
        return time.perf_counter() - began

    return {"one": spawn(SINGLES, 1) / SINGLES, "chain": spawn(CHAIN, 1), "fan_out": spawn(FAN_OUT, AT_ONCE)}


def draw(medians):
    import matplotlib.pyplot as plot

    plot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "jobnet", "font.size": 10})
    names = [name for name in medians if name == "jobnet" or name in PEERS]
    panels = {
        "Jobs a second (more is better)": ([FAN_OUT / medians[name]["fan_out"] for name in names], "{:,.0f}"),
        "ms for a step of a chain": ([medians[name]["chain"] / CHAIN * 1000 for name in names], "{:.1f}"),
        "ms for one job": ([medians[name]["one"] * 1000 for name in names], "{:.1f}"),
    }
    chart, axes = plot.subplots(1, 3, figsize=(9, 2), sharey=True, layout="constrained")
    for panel, (title, (values, label)) in zip(axes, panels.items(), strict=True):
        bars = panel.barh(names, values, color=["#2563eb" if name == "jobnet" else "#9ca3af" for name in names])
        panel.bar_label(bars, fmt=label, padding=3)
        panel.set(xticks=[], xlim=(0, max(values) * 1.2))
        panel.set_title(title, loc="left", fontsize=10)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    axes[0].invert_yaxis()
    chart.savefig(CHART, metadata={"Date": None, "Creator": None})


def main():
    heading(f"Dispatch: medians of {ROUNDS} interleaved rounds")
    figure("The keeper starts jobs with", spawn_calls.best().__name__)
    timers = {"jobnet": time_jobnet, SLOW: time_jobnet_on_a_slow_disk, "Bare spawning": time_bare_spawning}
    timers |= {name: lambda module=module: time_peer(module) for name, module in PEERS.items()}
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
    medians = {
        name: {kind: statistics.median(one[name][kind] for one in rounds) for kind in rounds[0][name]}
        for name in timers
    }
    for name, seconds in medians.items():
        step_ms, one_ms = seconds["chain"] / CHAIN * 1000, seconds["one"] * 1000
        figure(name, f"{FAN_OUT / seconds['fan_out']:,.0f} jobs/s, {step_ms:.2f} ms a step, {one_ms:.2f} ms for one")
    ratio = {kind: ours / min(medians[name][kind] for name in PEERS) for kind, ours in medians["jobnet"].items()}
    speed = 1 / ratio["fan_out"]
    figure("10,000 jobs, 8 at a time: speed against the best peer", f"{speed:.2f}x", "at least 1.25x", speed >= 1.25)
    figure("Chain of 500: time against the best peer", f"{ratio['chain']:.2f}x", "at most 1.2x", ratio["chain"] <= 1.2)
    figure("One job: time against the best peer", f"{ratio['one']:.2f}x", "at most 1.8x", ratio["one"] <= 1.8)
    heading(f"With every sync slowed to {SYNC_MS} ms. The peers sync nothing")
    slow = {kind: ours / min(medians[name][kind] for name in PEERS) for kind, ours in medians[SLOW].items()}
    figure("10,000 jobs, 8 at a time: speed against the best peer", f"{1 / slow['fan_out']:.2f}x")
    figure("Chain of 500: time against the best peer", f"{slow['chain']:.2f}x")
    figure("One job: time against the best peer", f"{slow['one']:.2f}x")
    syncs = syncs_a_step()
    figure("Syncs for a step of a chain", f"{syncs:.2f}", "4, and 0.1 for the rest", syncs <= 4.1)
    kept = statistics.median(share_kept_on_a_slow_disk() for _ in range(ROUNDS))
    figure(f"{MANY_SLOTS} slots: speed against the fast disk", f"{kept:.0%}", "at least 70%", kept >= 0.7)
    if "--chart" in sys.argv:
        draw(medians)


if __name__ == "__main__":
    main()
