"""Schedules fired by real managers, with jobs as the witnesses."""

import json
import shutil
import time

from jobnet.broker.keys import schedule_key
from jobnet.client.schedules import Schedules
from jobnet.model.runs import tick_run_id
from tests.support.harm import resume_after_restore
from tests.support.processes import CHECKOUT
from tests.support.waiting import eventually

MONTH_END = CHECKOUT / "examples" / "month-end"


def add_every_second(cluster):
    schedule = {"cron": "* * * * * *", "timezone": "UTC", "catch_up": "all"}
    jobs = {"job": {"command": cluster.witness.command()}}
    Schedules(cluster.client).add(cluster.write({"schedule": schedule, "jobs": jobs}, "often"))
    return int(cluster.redis.client.hget(schedule_key("often"), "rule_since"))


def assert_one_run_for_each_tick(cluster, added_at):
    """Up to the present one, in order."""
    due = [tick_run_id("often", second * 1000) for second in range(added_at // 1000 + 1, int(time.time()) + 1)]
    starts = cluster.witness.await_starts(len(due))
    assert [start.run for start in starts[: len(due)]] == due
    assert Schedules(cluster.client).get("often").missed == 0


def test_a_manager_killed_around_a_tick_yields_exactly_one_run_for_it(cluster):
    cluster.start()
    added_at = add_every_second(cluster)
    for offset in (-0.005, 0.02, 0.06, 0.1):
        cluster.witness.await_starts(len(cluster.witness.starts) + 1)
        time.sleep(
            max(0, 1 - time.time() % 1 + offset)
        )  # Aims the kill. The outcome must be the same wherever it lands.
        cluster.manager.kill()
        cluster.redis.client.hset("jobnet:leader", "until", 0)  # As when its lease has run out.
        cluster.manager.start()
    assert_one_run_for_each_tick(cluster, added_at)


def test_a_leader_frozen_across_ticks_and_thawed_adds_no_run_to_its_successors(cluster):
    cluster.start()
    standby, added_at = cluster.start_manager(), add_every_second(cluster)
    cluster.witness.await_starts(1)
    cluster.manager.freeze()
    eventually(lambda: "started by its schedule" in standby.log)
    cluster.manager.thaw()
    eventually(lambda: "Standing by" in cluster.manager.log)
    assert_one_run_for_each_tick(cluster, added_at)


def test_a_broker_restored_from_before_a_tick_runs_no_job_again(cluster):
    added_at, redis = add_every_second(cluster), cluster.redis
    redis.stop()
    shutil.copytree(data := redis.folder / "appendonlydir", backup := cluster.folder / "backup")
    redis.start()
    cluster.start()
    cluster.witness.await_starts(2)
    redis.kill()
    shutil.rmtree(data)
    backup.rename(data)
    redis.start()
    resume_after_restore(cluster)
    cluster.witness.await_starts(len(cluster.witness.starts) + 2)
    assert_one_run_for_each_tick(cluster, added_at)


def test_month_end_runs_on_the_last_business_day_after_the_partners_file_and_the_close(cluster):
    coming = cluster.jobnet(
        "schedule", "next", MONTH_END / "month-end.yaml", "--from=2027-10-01", "--count=3", "--json"
    )
    assert json.loads(coming.stdout) == ["2027-10-29T09:00:00Z", "2027-11-30T09:00:00Z", "2027-12-30T09:00:00Z"]
    schedules = Schedules(cluster.client)
    schedules.add(MONTH_END / "month-end.yaml")
    long_ago = int(time.time() - 40 * 86_400) * 1000
    cluster.redis.client.hset(schedule_key("month-end"), "rule_since", long_ago)  # So that a month end is owed.
    cluster.start()
    run = eventually(lambda: schedules.get("month-end").last_run)

    (cluster.folder / "inbox").mkdir()
    cluster.await_state(run.id, "statement", "running")
    (cluster.folder / "inbox" / f"partner-{run.date}.csv").write_text("a,1200\nb,3400\n")
    cluster.await_state(run.id, "statement", "succeeded")
    assert cluster.states(run.id)["reconcile"] == "pending"
    schedules.add(MONTH_END / "close.yaml")
    assert cluster.jobnet("schedule", "run", "close", "--date", run.date, "--wait").returncode == 0
    assert cluster.wait(run.id).ended_well
    assert cluster.jobnet("logs", run.id, "report").stdout == f"Settled 4600 yen for {run.date}\n"
