"""How long `jobnet deploy` takes for 1,000 jobnets of 100 jobs, and how long it holds the broker up."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.support.cluster import Cluster

JOBNETS, JOBS = 1000, 100


def write_folder(folder, script):
    """Each jobnet is a chain of jobs, and nine in ten first wait for the jobnet before them."""
    folder.mkdir(exist_ok=True)
    for number in range(JOBNETS):
        first = f"wait_for: {{jobnet: net{number - 1}}}" if number % 10 else "command: 'true'"
        lines = [f"schedule: {{cron: {number % 60} 2 * * *, timezone: UTC}}", "jobs:", f"  job0: {{{first}}}"]
        lines += (f"  job{job}: {{after: job{job - 1}, command: ./{script} {number} {job}}}" for job in range(1, JOBS))
        (folder / f"net{number}.yaml").write_text("\n".join(lines))


def measure(cluster, folder, what):
    redis = cluster.redis.client
    redis.slowlog_reset()
    started = time.monotonic()
    done = cluster.jobnet("deploy", folder)
    took = time.monotonic() - started
    assert f"{JOBNETS:,} {what}" in done.stdout, done.stderr
    longest = max((entry["duration"] for entry in redis.slowlog_get(128)), default=0) / 1000
    print(
        f"{JOBNETS:,} jobnets of {JOBS} jobs, all {what}: {took:.1f} s (target: under 20 s); "
        f"longest call in the broker {longest:.0f} ms (target: under 100 ms)"
    )


def main():
    with tempfile.TemporaryDirectory(prefix="jn-") as top, closing(Cluster(Path(top))) as cluster:
        cluster.start()
        cluster.redis.client.config_set("slowlog-log-slower-than", 1000)
        for script, what in (("load.sh", "created"), ("load.sh", "unchanged"), ("load2.sh", "changed")):
            write_folder(folder := Path(top, "estate"), script)
            measure(cluster, folder, what)


if __name__ == "__main__":
    main()
