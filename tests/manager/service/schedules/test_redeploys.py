"""A rule with one tick a day runs each date once, however it is redeployed."""

import pytest

from jobnet.broker.keys import Key
from jobnet.broker.manager.migrations import migrate
from tests.manager.service.bench import DAILY


def daily(hour, more=""):
    return f"cron: 0 {hour} * * *, timezone: UTC, {more}"


@pytest.mark.parametrize("removed", [False, True])
@pytest.mark.parametrize(
    "rule",
    [daily(8), "cron: 0 6 * * *, timezone: America/Bogota", "business_day: every, at: '25:30', timezone: UTC"],
)
def test_a_date_that_has_fired_does_not_fire_again_at_a_later_time(bench, rule, removed):
    bench.add(DAILY, "2027-01-04T00:00")
    bench.fire("2027-01-04T06:00")
    if removed:
        bench.schedules.remove("nightly")
        bench.fire("2027-01-04T06:30")
    bench.add(rule, "2027-01-04T07:00")
    bench.fire("2027-01-04T12:00", "2027-01-05T02:00", "2027-01-05T12:00", "2027-01-06T02:00")
    assert (bench.dates, bench.misses) == (["01-04", "01-05"], [])


@pytest.mark.parametrize("removed", ["no", "seen", "unseen"])
@pytest.mark.parametrize(("policy", "dates", "misses"), [("latest", ["01-04"], []), ("none", [], [("01-04", "moved")])])
def test_a_time_that_is_moved_into_the_past_is_caught_up_like_a_missed_tick(bench, removed, policy, dates, misses):
    bench.add(daily(22), "2027-01-04T00:00")
    bench.fire("2027-01-04T09:00")
    if removed != "no":
        bench.schedules.remove("nightly")
    if removed == "seen":
        bench.fire("2027-01-04T09:30")
    bench.add(daily(6, f"catch_up: {policy}"), "2027-01-04T10:00")
    bench.fire("2027-01-04T10:00", "2027-01-04T23:00")
    assert (bench.dates, bench.misses) == (dates, misses)


def test_a_new_rule_invents_no_date_that_the_old_one_did_not_name(bench):
    bench.add("cron: 0 22 * * tue, timezone: UTC", "2027-01-01T00:00")
    bench.add(daily(6, "catch_up: all"), "2027-01-04T10:00")
    bench.fire("2027-01-04T10:00")
    assert (bench.dates, bench.misses) == ([], [])


def test_a_date_whose_tick_takes_the_instant_of_the_previous_dates_is_not_lost(bench):
    bench.add("business_day: every, at: '25:30', timezone: UTC", "2027-01-04T12:00")
    bench.fire("2027-01-05T01:30")
    bench.add("cron: 30 1 * * *, timezone: UTC", "2027-01-05T09:00")
    bench.fire("2027-01-05T09:00")
    assert bench.dates == ["01-04", "01-05"]


def test_a_date_that_is_due_at_its_old_time_and_its_new_runs_once_and_is_not_missed(bench):
    bench.add(DAILY, "2027-01-04T00:00")
    bench.add(daily(8), "2027-01-04T07:00")
    bench.fire("2027-01-04T09:00")
    assert (bench.dates, bench.misses) == (["01-04"], [])


def test_a_rule_that_no_manager_saw_before_it_was_replaced_still_has_its_dates(bench):
    bench.add("cron: 0 6 * * sun, timezone: UTC", "2027-01-04T00:00")
    bench.add(DAILY, "2027-01-04T01:00")
    bench.add("cron: 0 6 * * sat, timezone: UTC, catch_up: all", "2027-01-05T07:00")
    bench.fire("2027-01-07T09:00")
    assert bench.dates == ["01-04", "01-05"] and not bench.redis.keys("jobnet:replaced*")


def test_a_missed_date_may_fire_at_a_later_time_but_is_not_caught_up_by_a_move(bench):
    bench.add(DAILY, "2027-01-04T00:00")
    bench.schedules.pause("nightly")
    bench.fire("2027-01-04T06:00")
    bench.at("2027-01-04T06:30", lambda: bench.schedules.resume("nightly"))
    for hour, time in [(20, "07:00"), (7, "08:00"), (21, "09:00")]:
        bench.add(daily(hour), f"2027-01-04T{time}")
        bench.fire(f"2027-01-04T{time}")
    assert (bench.dates, bench.record("01-04").tick) == ([], "paused")
    bench.fire("2027-01-04T21:00")
    assert (bench.dates, bench.misses) == (["01-04"], [("01-04", "paused")])


def test_a_schedule_on_demand_never_ticks_and_a_date_run_then_does_not_fire_later(bench):
    bench.add(None, "2027-01-01T00:00")
    bench.fire("2027-01-04T00:00")
    bench.run("2027-01-04T01:00", "01-04")
    bench.add(DAILY, "2027-01-04T02:00")
    bench.fire("2027-01-04T06:00", "2027-01-05T06:00")
    bench.add(None, "2027-01-05T07:00")
    bench.fire("2027-01-09T00:00")
    assert (bench.dates, bench.misses) == (["01-04", "01-05"], [])


def test_a_run_has_the_project_and_version_that_it_was_made_from(bench):
    bench.add(daily(5), "2027-01-04T00:00")
    bench.add(DAILY, "2027-01-04T01:00")
    bench.fire("2027-01-04T06:00")
    bench.run("2027-01-04T07:00", "01-01")
    assert [(run.project, run.version) for run in bench.context.runs.newest_first()] == [("default", 2)] * 2


def test_a_date_that_fired_before_the_upgrade_does_not_fire_again_though_its_run_has_expired(bench):
    bench.add(DAILY, "2027-01-03T00:00")
    bench.fire("2027-01-04T06:00")
    bench.redis.delete(Key.RUNS, Key.RUNS_BY_AGE, *bench.redis.keys("jobnet:run:*"), *bench.redis.keys("jobnet:dates*"))
    bench.redis.set(Key.FORMAT, 1)
    migrate(bench.broker, bench.leader)
    bench.restart()
    bench.add(daily(8), "2027-01-04T07:00")
    bench.fire("2027-01-04T08:00")
    assert (bench.dates, bench.record("01-03").tick) == ([], "manager_away")
