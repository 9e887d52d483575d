"""Figures beside their targets."""

import os
import platform
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.cluster import Cluster

ROUNDS = 3


def figure(name, measured, target=None, met=None):
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"{name:<58} {measured:<34} {target or '':<22} {verdict}".rstrip(), flush=True)


def heading(title):
    print(f"\n== {title}", flush=True)


def describe_machine():
    redis = subprocess.run(["redis-server", "--version"], capture_output=True, text=True).stdout.split()[2][2:]
    with tempfile.TemporaryFile() as file:
        began = time.perf_counter()
        for _ in range(200):
            os.write(file.fileno(), b"x" * 200)
            os.fdatasync(file.fileno())
        sync_ms = (time.perf_counter() - began) * 1000 / 200
    print(f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}, Redis {redis}, ", end="")
    print(f"{sync_ms:.2f} ms for an append and fdatasync, load {os.getloadavg()[0]:.1f}")


@contextmanager
def cluster_of(hosts=None, *manager_options) -> Iterator[Cluster]:
    """With jobnet's defaults. Without hosts, only the broker. Redis logs every call of over 10 ms."""
    with tempfile.TemporaryDirectory(prefix="jn-", ignore_cleanup_errors=True) as folder:
        cluster = Cluster(Path(folder), settings={"slowlog-log-slower-than": 10_000, "slowlog-max-len": 100_000})
        cluster.archives = True
        try:
            yield cluster.start(hosts, *manager_options) if hosts else cluster
            slow = cluster.redis.client.execute_command("SLOWLOG", "GET", -1)
            slowest_calls_ms.append(max((entry[2] for entry in slow), default=0) / 1000)
        finally:
            cluster.close()


slowest_calls_ms = []
"""The longest call that Redis served in each cluster so far."""


def timed_run(cluster, file):
    """Seconds from the start of submission until the client has every result."""
    began = time.perf_counter()
    status = cluster.client.wait(cluster.client.submit(file))
    seconds = time.perf_counter() - began
    assert all(job.exit_code == 0 for job in status.jobs), status.counts
    return seconds


def peak_mb(service):
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{service.pid}/status").read_text())
    return int(peak[1]) * 1024 / 1e6


def fan_out(count, exec_agent=""):
    return {"jobs": {"job": {"for_each": f"1..{count}", "command": "true", "exec_agent": exec_agent}}}


def chain(count):
    return {"jobs": {f"j{n}": {"command": "true", "after": [f"j{n - 1}"] if n else []} for n in range(count)}}


def wide_join(count):
    jobs = {f"j{n}": {"command": "true"} for n in range(count - 1)}
    return {"jobs": {**jobs, "join": {"command": "true", "after": list(jobs)}}}
