"""Firing schedules."""

import pytest

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import Leader, NotLeading
from jobnet.model.deploys import Definition, Deploy
from jobnet.model.pauses import Pauses
from jobnet.model.schedule import Rule
from tests.manager.service.bench import DAILY
from tests.support.rules import jobnet, ms


def test_a_tick_starts_one_run_and_not_before_its_time(bench):
    bench.add(DAILY, "2027-01-01T07:00")
    bench.fire("2027-01-01T07:00", "2027-01-02T05:59:59.999")
    assert (bench.dates, bench.ticker.wake_at) == ([], ms("2027-01-02T06:00"))
    bench.fire("2027-01-02T06:00", "2027-01-02T06:00:02")
    bench.restart()
    bench.fire("2027-01-02T05:59", "2027-01-02T06:00:03")
    assert (bench.dates, bench.misses) == (["01-02"], [])
    assert bench.schedules.get("nightly").last_run.id.isalnum()


@pytest.mark.parametrize(("cron", "month", "day"), [("30 2 * * *", "03", 14), ("30 1 * * *", "11", 7)])
def test_daylight_saving_gives_one_run_each_day(bench, cron, month, day):
    days = [f"{month}-{day + step:02}" for step in (-1, 0, 1)]
    bench.add(f"cron: {cron}, timezone: America/New_York, catch_up: none", f"2027-{days[0]}T00:00")
    bench.fire(*(f"2027-{day}T{hour:02}:{minute}" for day in days for hour in range(4, 9) for minute in ("00", "30")))
    assert (bench.dates, bench.misses) == (days, [])


@pytest.mark.parametrize(("policy", "started"), [("latest", 1), ("none", 0), ("all", 8)])
def test_after_eight_ticks_with_no_manager_the_policy_is_followed_and_misses_are_recorded(bench, policy, started):
    bench.add(f"{DAILY}, catch_up: {policy}", "2027-01-01T00:00")
    bench.fire("2027-01-08T12:00")
    days = [f"01-0{day}" for day in range(1, 9)]
    assert bench.dates == days[8 - started :]
    assert bench.misses == [(day, "manager_away") for day in days[: 8 - started]]
    told = [notice.title for _, notice in bench.notices]
    assert told == ([f"jobnet: nightly missed {8 - started} runs"] if started < 8 else [])


def test_a_failover_costs_no_tick_even_without_catching_up(bench):
    bench.add(f"{DAILY}, catch_up: none", "2027-01-01T00:00")
    bench.fire("2027-01-01T06:00:10")
    assert bench.dates == ["01-01"]


def test_a_long_absence_is_settled_in_small_commits_and_keeps_only_the_latest_misses(bench):
    bench.add("cron: '* * * * *', timezone: UTC", "2027-01-01T00:00")
    bench.leader.commit(bench.decide("2027-01-11T00:00"))
    assert 0 < bench.schedules.get("nightly").missed < 14_399
    bench.fire("2027-01-11T00:00")
    assert (bench.schedules.get("nightly").missed, len(bench.misses), bench.dates) == (14_399, 100, ["01-11"])


def test_a_deposed_manager_starts_nothing_and_its_successor_starts_the_same_run(bench):
    bench.add(DAILY, "2027-01-01T00:00")
    commit, deposed = bench.decide("2027-01-01T06:00"), bench.leader
    [run] = bench.engine.runs
    deposed.resign()
    bench.leader = Leader(bench.broker, "other")
    bench.restart()
    with pytest.raises(NotLeading):
        deposed.commit(commit)
    assert bench.dates == []
    bench.fire("2027-01-01T06:00:07")
    assert [found.id for found in bench.client.runs()] == [run]


def test_overlap_skip_records_a_miss_and_queue_waits(bench):
    bench.add(DAILY, "2027-01-01T00:00", "overlap: skip")
    bench.fire("2027-01-01T06:00", "2027-01-02T06:00")
    [live] = bench.client.runs()
    assert bench.misses == [("01-02", "overlap")]
    assert f"Run {live.id} was still live" in bench.notices[0][1].body
    bench.add(DAILY, "2027-01-02T07:00")
    bench.fire("2027-01-03T06:00")
    assert [run.state for run in bench.client.runs()] == ["pending", "running"]


def test_catching_up_under_overlap_skip_starts_only_the_first(bench):
    bench.add(f"{DAILY}, catch_up: all", "2027-01-01T00:00", "overlap: skip")
    bench.fire("2027-01-02T07:00")
    assert (bench.dates, bench.misses) == (["01-01"], [("01-02", "overlap")])


def test_a_clock_that_goes_back_does_not_reopen_the_run_of_a_tick(bench):
    bench.add(DAILY, "2027-01-01T00:00")
    bench.fire("2027-01-01T06:00")
    bench.schedules.remove("nightly")
    bench.add(DAILY, "2027-01-01T05:00")
    bench.restart()
    bench.fire("2027-01-01T06:00")
    assert (bench.dates, bench.engine.runs) == (["01-01"], {})


def test_paused_ticks_are_missed_in_silence_and_never_caught_up(bench):
    bench.add(f"{DAILY}, catch_up: all", "2027-01-01T00:00")
    bench.schedules.pause("nightly")
    bench.fire("2027-01-01T06:00")
    bench.add(f"{DAILY}, catch_up: all", "2027-01-01T07:00")
    assert bench.schedules.get("nightly").paused
    bench.at("2027-01-02T07:00", lambda: bench.schedules.resume("nightly"))
    bench.fire("2027-01-03T07:00")
    assert (bench.dates, bench.misses, bench.notices) == (["01-03"], [("01-01", "paused"), ("01-02", "paused")], [])


def test_replacing_a_schedule_loses_no_owed_tick_and_invents_none(bench):
    bench.add(f"{DAILY}, catch_up: all", "2027-01-01T00:00")
    bench.fire("2027-01-01T00:00")
    bench.add(f"{DAILY}, catch_up: all", "2027-01-01T07:00")
    bench.add("cron: 0 5 * * *, timezone: UTC, catch_up: all", "2027-01-02T07:00")
    bench.fire("2027-01-03T07:00")
    assert bench.dates == ["01-01", "01-02", "01-03"]


def test_a_removed_schedule_leaves_no_key_and_nothing_to_its_namesake(bench):
    bench.add(DAILY, "2027-01-01T00:00")
    bench.fire("2027-01-02T07:00")
    bench.schedules.remove("nightly")
    bench.add(DAILY, "2027-01-05T07:00")
    bench.fire("2027-01-05T08:00")
    assert (bench.dates, bench.misses) == (["01-02"], [])
    bench.schedules.remove("nightly")
    bench.fire("2027-01-09T07:00")
    assert bench.dates == ["01-02"]
    left = {*bench.redis.keys("jobnet:schedule*"), *bench.redis.keys("jobnet:misses*")}
    assert left == {Key.SCHEDULES_CHANGED.encode()} and not bench.redis.xlen(Key.SCHEDULES_CHANGED)


def test_a_zone_that_the_manager_does_not_know_stops_no_other_schedule(bench):
    bench.add(DAILY, "2027-01-01T00:00")
    far = Definition(jobnet(DAILY, "name: far").plan, Rule("Mars/Olympus", "0 6 * * *"))
    bench.client.operations.deploys.deploy(Deploy([far]))
    bench.fire("2027-01-01T06:00")
    assert bench.dates == ["01-01"]


@pytest.mark.parametrize(
    ("rule", "dates", "missed"),
    [
        (DAILY, ["01-01", "01-02", "01-03"], 0),
        (f"{DAILY}, catch_up: none", [], 3),
        ("cron: '0 6,7 * * *', timezone: UTC", ["01-03"], 5),
    ],
)
def test_a_pause_of_the_cluster_costs_a_once_a_day_rule_none_of_its_dates(bench, rule, dates, missed):
    bench.add(rule, "2027-01-01T00:00")
    bench.context.pauses = Pauses().begun(ms("2027-01-01T01:00"), "ann")
    bench.fire("2027-01-02T12:00")
    assert (bench.dates, bench.misses) == ([], [])
    bench.context.pauses = bench.context.pauses.ended(ms("2027-01-03T12:00"))
    bench.fire("2027-01-03T12:00")
    assert (bench.dates, [reason for _, reason in bench.misses]) == (dates, ["cluster_paused"] * missed)


def test_when_the_clock_is_put_back_each_date_still_fires_once(bench):
    bench.add(DAILY, "2027-01-01T00:00")
    bench.fire("2027-01-01T06:00", "2027-01-04T07:00")
    assert bench.dates == ["01-01", "01-04"]
    bench.ticker.begin(commit := Commit(), ms("2027-01-01T08:00"))
    bench.leader.commit(commit)
    bench.fire("2027-01-01T08:00", *(f"2027-01-0{day}T06:00" for day in range(2, 6)))
    assert bench.dates == [f"01-0{day}" for day in range(1, 6)]
