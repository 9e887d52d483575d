"""Holds and skips for a date that has had a run already, on a whole cluster."""

import datetime

import pytest

from jobnet.client.schedules import Schedules
from jobnet.errors import InputError

SOON = datetime.date.today() + datetime.timedelta(3)


def add_daily(cluster, jobs):
    file = cluster.write({"name": "daily", "schedule": {"cron": "0 6 * * *", "timezone": "UTC"}, "jobs": jobs})
    (schedules := Schedules(cluster.client)).add(file)
    return schedules, file


def test_a_run_beside_the_tick_neither_uses_up_its_changes_nor_stands_in_their_way(cluster):
    cluster.start()
    schedules, file = add_daily(cluster, {name: {"command": "true"} for name in "abc"})
    client, date = cluster.client, f"daily@{SOON}"

    def bypassed(run):
        return [job.path for job in cluster.wait(run).jobs if job.state == "bypassed"]

    client.skip(date, "a")
    assert bypassed(client.submit(file, date=SOON)) == ["a"]
    client.skip(date, "b")
    assert bypassed(schedules.run("daily", date=SOON, again=True)) == ["a", "b"]
    client.release(date, "b")
    assert bypassed(schedules.run("daily", date=SOON, again=True, instead=True)) == ["a"]
    assert client.operations.dates.orders_ahead("daily") == {}


def test_a_failed_date_whose_run_is_gone_can_be_skipped(cluster):
    cluster.start()
    schedules, _ = add_daily(cluster, {"job": {"command": "false"}})
    client = cluster.client
    cluster.wait(failed := schedules.run("daily", date="2020-01-01"))
    waiting = client.submit(cluster.write({"jobs": {"w": {"wait_for": {"jobnet": "daily"}}}}), date="2020-01-01")
    with pytest.raises(InputError, match="has started"):
        client.skip("daily@2020-01-01")
    cluster.jobnet("purge", failed)

    client.skip("daily@2020-01-01")
    assert cluster.wait(waiting).state == "succeeded"
    assert client.planned("daily@2020-01-01").state == "bypassed"
    with pytest.raises(InputError, match="already has run"):
        schedules.run("daily", date="2020-01-01")
