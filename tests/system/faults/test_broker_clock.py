"""The broker's clock jumps, and is put right."""

import pytest

from jobnet.broker.keys import Key
from jobnet.client.schedules import Schedules
from tests.support.broker_clock import BrokerClock
from tests.support.waiting import eventually

HOUR, DAY = 3600, 86400


def schedule(cluster, name, cron):
    jobs = {"job": {"command": cluster.witness.command()}}
    file = cluster.write({"name": name, "schedule": {"cron": cron, "timezone": "UTC"}, "jobs": jobs})
    Schedules(cluster.client).add(file)


def await_more_ticks(cluster):
    cluster.witness.await_starts(len(cluster.witness.starts) + 3)


@pytest.mark.parametrize("seconds", [9 * HOUR, 40 * DAY, -9 * HOUR])
def test_a_short_jump_fires_nothing_early_ends_nothing_and_stops_no_schedule(cluster, seconds):
    clock, client = BrokerClock(cluster), cluster.client
    cluster.start()
    kept = cluster.wait(cluster.submit({"job": {"command": "true"}})).id
    waits = cluster.submit({"job": {"wait_for": {"jobnet": "never"}, "timeout": "1h"}}, deadline="1h")
    cluster.await_state(waits, "job", "running")
    schedule(cluster, "often", "* * * * * *")
    schedule(cluster, "later", f"0 {(client.status(kept).ended_at.hour + 3) % 24} * * *")

    clock.shift(seconds)
    eventually(lambda: b"has jumped" in b"".join(cluster.redis.client.hvals(Key.MANAGER_PROBLEMS)))
    await_more_ticks(cluster)
    clock.shift(0)
    eventually(lambda: not cluster.redis.client.exists(Key.MANAGER_PROBLEMS))
    await_more_ticks(cluster)

    assert (client.summary(kept).state, client.summary(waits).state) == ("succeeded", "running")
    assert not client.summary(waits).late
    assert not client.runs(name="later") and not Schedules(client).get("later").missed


def test_schedules_go_on_when_a_clock_that_a_manager_had_believed_is_put_right(cluster):
    clock = BrokerClock(cluster)
    cluster.start()
    schedule(cluster, "often", "* * * * * *")
    for seconds in (600, 0):
        cluster.manager.stop()
        clock.shift(seconds)
        cluster.manager.start()
        await_more_ticks(cluster)
    runs = [start.run for start in cluster.witness.starts]
    assert len(runs) == len(set(runs))
