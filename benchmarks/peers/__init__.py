"""The same work for each peer: run `sh -c true` and record its exit code.

Their own result stores are off, as a push to a list is faster, and a chain is a task that enqueues the next.
Each module has `enqueue(count, steps)` and `SETUPS`, the worker commands of which the best result counts.
"""

import os
import subprocess

import redis

URL = os.environ.get("PEER_BROKER", "")
RESULTS = "exit-codes"
connection = redis.Redis.from_url(URL) if URL else None


def work():
    connection.rpush(RESULTS, subprocess.run(["/bin/sh", "-c", "true"]).returncode)
