"""How true and how quick `jobnet simulate` is. The real runs sleep, so they need a quiet machine."""

import json
import resource
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from jobnet_manager.tools.simulation.playback import Playback
from tests.support import batches
from tests.support.cluster import Cluster
from tests.support.processes import BIN

SEEDS, AT_ONCE = range(21), 7
HOSTS, STORES_PER_HOST = 100, 250


def compare_with_real_runs():
    errors, outcomes, wrong = [], Counter(), 0
    for first in SEEDS[::AT_ONCE]:
        drawn = {seed: batches.well_spaced_batch(seed, groups=seed % 3 == 2) for seed in range(first, first + AT_ONCE)}
        for seed, (statuses, makespan) in zip(drawn, run_together(drawn.values()), strict=True):
            played = Playback(drawn[seed].scenario())
            predicted, real = batches.predicted_outcomes(played), batches.real_outcomes(statuses)
            for job in (job for job in real if real[job] != predicted[job]):
                wrong += 1
                print(f"  Seed {seed}, job {job}: predicted {predicted[job]}, but was {real[job]}")
            outcomes.update(f"{state} ({reason})" if reason else str(state) for state, reason, _ in real.values())
            outcomes["retried"] += sum(attempt > 1 for _, _, attempt in real.values())
            errors.append(abs(played.makespan - makespan) / makespan)
    retried = outcomes.pop("retried")
    print(f"{len(SEEDS)} random batches on real agents: {outcomes.total()} jobs, {retried} of them retried")
    print("  " + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    print(f"  Jobs whose state, reason or number of attempts differs: {wrong} (target: 0)")
    print(f"  Error in makespan: median {statistics.median(errors):.1%}, worst {max(errors):.1%} (target: within 5%)")


def run_together(drawn):
    """Each on a cluster of its own. All clusters are up before any run begins."""
    with ExitStack() as stack, ThreadPoolExecutor(AT_ONCE) as pool:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jn-"))) for _ in drawn]
        clusters = [stack.enter_context(closing(Cluster(folder))) for folder in folders]
        return list(pool.map(batches.run_in_real_time, list(pool.map(batches.start_for, clusters, drawn)), drawn))


def large_jobnet():
    """On each host, chains of four jobs. The times differ from host to host, so that few events coincide."""

    def chain(host):
        jobs = {}
        for step, class_name in enumerate(["io", "", "cpu", "io"]):
            job = {
                "command": "true",
                "exec_agent": f"h{host}!{class_name}",
                "estimate": f"{60 + 7 * step + host / 7:.3f}s",
            }
            jobs[f"s{step}"] = job | ({"after": f"s{step - 1}"} if step else {})
        return {"for_each": f"1..{STORES_PER_HOST}", "jobs": jobs}

    return {"jobs": {f"region{host}": chain(host) for host in range(HOSTS)}}


def time_at_scale(label, max_waiting, *options):
    classes = {"io": {"max_running": 8, "max_waiting": max_waiting}, "cpu": {"max_running": 4}}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "large.json").write_text(json.dumps(large_jobnet()))
        Path(folder, "hosts.json").write_text(
            json.dumps({"hosts": {f"h{n}": {"classes": classes} for n in range(HOSTS)}})
        )
        began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [BIN / "jobnet", "simulate", "large.json", "--cluster", "hosts.json", *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        took, after = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        pages = "".join(f", page of {page.stat().st_size / 1e6:.1f} MB" for page in Path(folder).glob("*.html"))
    print(f"  {label}: {took:.1f} s (target: under 10 s), {cpu:.1f} s of CPU{pages}")


def main():
    print(f"{4 * STORES_PER_HOST * HOSTS:,} jobs on {HOSTS} hosts, the whole command")
    time_at_scale("With --json", 1000, "--json")
    time_at_scale("With --html", 1000, "--html", "report.html")
    time_at_scale("With refusals, so played twice", 240)
    compare_with_real_runs()


if __name__ == "__main__":
    main()
