"""Times one peer, and prints its best seconds as JSON. Each gets a process, as they configure themselves on import."""

import importlib
import json
import os
import signal
import statistics
import subprocess
import sys
import time

from benchmarks import peers

name, fan_out, chain, singles = sys.argv[1], *map(int, sys.argv[2:5])
tasks = importlib.import_module(f"benchmarks.peers.{name}_tasks")


def timed(count, steps):
    began = time.perf_counter()
    tasks.enqueue(count, steps)
    while peers.connection.llen(peers.RESULTS) < count * steps - 1:
        time.sleep(0.005)
    codes = peers.connection.lpop(peers.RESULTS, count * steps - 1) if count * steps > 1 else []
    while not (last := peers.connection.blpop([peers.RESULTS], 2)):
        assert worker.poll() is None
    seconds = time.perf_counter() - began
    assert {*codes, last[1]} == {b"0"}
    return seconds


def single():
    time.sleep(0.02)
    return timed(1, 1)


results = []
for setup in tasks.SETUPS:
    worker = subprocess.Popen(
        [sys.executable, "-m", *setup],
        env=os.environ | tasks.ENV,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        timed(200, 1)
        one = statistics.median(single() for _ in range(singles))
        results.append({"one": one, "chain": timed(1, chain), "fan_out": timed(fan_out, 1)})
    finally:
        os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()
        peers.connection.flushall()
print(json.dumps({kind: min(result[kind] for result in results) for kind in results[0]}))
