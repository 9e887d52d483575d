"""What 5,000 schedules cost an idle manager, and how soon their ticks fire."""

import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import psutil

from jobnet.broker.keys import HostKey
from jobnet.broker.stores.schedules import ScheduleStore
from jobnet.model.deploys import Definition, Deploy
from jobnet.model.plan import Plan, Step
from jobnet.model.schedule import Calendar, Rule
from tests.support.cluster import Cluster
from tests.support.waiting import eventually

SCHEDULES = 5000
IDLE_S = 15
CALENDAR = Calendar("JP", ("Saturday", "Sunday"))


def add(cluster, rules):
    """Each has one job, for a host with no agent: this measures the manager alone.

    Sets of different sizes have different names, because a name that has run today would not run again.
    """
    stored = ScheduleStore(cluster.broker)
    job = (Step("job", command="true"),)
    plans = (Plan(Step(f"s{len(rules)}-{n}", steps=job, size=2)) for n in range(len(rules)))
    definitions = list(map(Definition, plans, rules))
    for start in range(0, len(definitions), 1000):
        cluster.client.operations.deploys.deploy(Deploy(definitions[start : start + 1000]))
    eventually(lambda: not stored.changes(1))


def idle_share(cluster):
    hour = (datetime.now(UTC).hour + 12) % 24
    add(cluster, [Rule("UTC", f"{n % 60} {hour} * * *", calendar=CALENDAR) for n in range(SCHEDULES)])
    manager = psutil.Process(cluster.manager.pid)
    return manager.cpu_percent(IDLE_S)


def delays_ms(cluster, count, lead_s):
    """From one second that this many schedules share, until the broker has each one's job for its host."""
    redis, inbox = cluster.redis.client, HostKey.INBOX.of("agent1")
    due = int(time.time()) + lead_s
    add(cluster, [Rule("UTC", f"{datetime.fromtimestamp(due, UTC):%S %M %H} * * *")] * count)
    assert time.time() < due, "Adding them took too long."
    time.sleep(due + 1 - time.time())

    def delays():
        entries = redis.xrange(inbox, due * 1000)
        found = [int(at.split(b"-")[0]) - due * 1000 for at, sent in entries for _ in sent[b"attempts"].split()]
        return found if len(found) == count else None

    return eventually(delays)


def main():
    with tempfile.TemporaryDirectory(prefix="jn-") as folder, closing(Cluster(Path(folder))) as cluster:
        cluster.manager = cluster.start_manager("--host", "agent1")
        started = time.monotonic()
        share = idle_share(cluster)
        adding_s = int(time.monotonic() - started - IDLE_S)
        print(f"Idle manager with {SCHEDULES:,} schedules: {share:.2f}% of a core (target: under 2%)")
        for count in (1, 500, SCHEDULES):
            delays = delays_ms(cluster, count, 3 + 2 * (adding_s + 1) * count // SCHEDULES)
            print(
                f"{count:,} of them due in one second: job sent after {median(delays):,.0f} ms at the median, "
                f"{max(delays):,} ms at most (target: 1,000 ms)"
            )


if __name__ == "__main__":
    main()
