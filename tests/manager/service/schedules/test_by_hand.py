"""Running dates by hand and changing them ahead of time, beside a ticker that fires them."""

import pytest

from jobnet.broker.manager.leader import NotLeading
from jobnet.broker.stores.dates import DateStore
from jobnet.broker.stores.runs import RunStore
from jobnet.errors import BrokerAway, InputError, NotFound
from jobnet.model.records import Action
from jobnet_manager.service.duties.stranded_orders import check_orders_ahead
from tests.manager.service.bench import DAILY, on
from tests.support.operations import unguarded
from tests.support.rules import jobnet, ms

EARLY, TICK, LATE = "2027-01-04T05:00", "2027-01-04T06:00", "2027-01-04T07:00"


@pytest.fixture(autouse=True)
def nightly(bench):
    bench.add(DAILY, "2027-01-04T00:00")


def backfill(bench, first, last):
    return bench.at(EARLY, lambda: bench.client.operations.dates.backfill("nightly", on(first), on(last)))


def actions(bench, day):
    history = bench.context.runs.history(bench.record(day).run)
    return [(entry.action, entry.by, entry.at) for entry in history if isinstance(entry, Action)]


def test_a_date_whose_tick_is_to_come_or_that_has_a_run_is_refused(bench):
    with pytest.raises(InputError, match=r"still to come, at 2027-01-04 06:00 UTC\. Use --instead"):
        bench.run(EARLY, "01-04")
    bench.fire(TICK)
    for options in ({}, {"instead": True}):
        with pytest.raises(InputError, match=r"already has run .* `jobnet rerun nightly@2027-01-04`"):
            bench.run(LATE, "01-04", **options)
    bench.run(LATE, "01-04", again=True)
    assert bench.dates == ["01-04"] * 2


@pytest.mark.parametrize(("option", "runs"), [("instead", 1), ("again", 2)])
def test_instead_takes_the_place_of_the_tick_and_again_leaves_it(bench, option, runs):
    bench.run(EARLY, "01-04", **{option: True})
    bench.fire(TICK)
    assert (bench.dates, bench.misses) == (["01-04"] * runs, [])


def test_a_run_in_the_small_hours_must_say_whether_it_means_yesterdays_date(bench):
    bench.add("business_day: every, at: '25:30', timezone: UTC", "2027-01-04T01:00")
    with pytest.raises(InputError, match=r"at 2027-01-05 01:30 UTC, is for 2027-01-04\. Say which"):
        bench.at("2027-01-05T00:30", lambda: bench.schedules.run("nightly", instead=True))
    bench.at("2027-01-05T09:00", lambda: bench.schedules.run("nightly", instead=True))
    assert bench.dates == ["01-05"]


def test_instead_does_not_run_a_saturday_beside_fridays_tick(bench):
    bench.add("business_day: every, at: '25:30', timezone: UTC", "2027-01-08T12:00")
    with pytest.raises(InputError, match=r"nightly@2027-01-08 is still to come.*--date 2027-01-08"):
        bench.at("2027-01-09T00:30", lambda: bench.schedules.run("nightly", instead=True))
    assert bench.dates == []


def test_a_rule_with_several_ticks_a_day_runs_whenever_it_is_asked(bench):
    bench.add("cron: '0 6,7 * * *', timezone: UTC", "2027-01-04T01:00")
    assert "only the first of the day's runs" in bench.ask(EARLY, "hold", "01-05")
    for _ in range(2):
        bench.run(EARLY, "01-04")
    with pytest.raises(InputError, match="several times a day"):
        bench.run(EARLY, "01-04", instead=True)
    bench.fire(TICK, LATE)
    assert bench.dates == ["01-04"] * 4


def test_a_tick_that_an_operator_overtakes_is_not_committed(bench):
    commit = bench.decide(TICK)
    run = bench.run(TICK, "01-04")
    with pytest.raises(NotLeading):
        bench.leader.commit(commit)
    bench.restart()
    bench.fire(TICK)
    assert [found.id for found in bench.client.runs()] == [run]


def test_a_backfill_starts_the_dates_that_lack_a_run_and_names_the_others(bench):
    earlier = bench.run(EARLY, "01-02")
    bench.ask(EARLY, "skip", "01-03")
    done = backfill(bench, "01-01", "01-04")
    assert [run.date for run in done.started] == ["2027-01-01"]
    assert bench.context.runs.get(done.started[0].id).backfill
    for left_out, words in zip(done.left_out, [earlier, "was skipped", "still to come"], strict=True):
        assert words in left_out.reason and left_out.date in left_out.reason


def test_an_interrupted_backfill_is_finished_by_repeating_it(bench, monkeypatch):
    submit = RunStore.submit

    def loses_the_reply(store, record, *more):
        run = submit(store, record, *more)
        if record.date == "2027-01-02":
            raise BrokerAway("Gone.")
        return run

    with monkeypatch.context() as patch, pytest.raises(BrokerAway, match="stopped at 2027-01-02"):
        patch.setattr("jobnet.client.operations.connection.RETRY_S", 0)
        patch.setattr(RunStore, "submit", loses_the_reply)
        backfill(bench, "01-01", "01-03")
    assert len(backfill(bench, "01-01", "01-03").started) == 1
    assert bench.dates == ["01-01", "01-02", "01-03"]


def test_a_backfill_has_a_limit_and_a_direction(bench):
    with pytest.raises(InputError, match="400 at most"):
        bench.client.operations.dates.backfill("nightly", on("01-01").replace(year=1027), on("01-01"))
    with pytest.raises(InputError, match="is after"):
        backfill(bench, "01-02", "01-01")
    assert bench.dates == []


def test_a_hold_outlasts_deploys_and_shows_who_asked_and_when(bench):
    assert bench.ask(EARLY, "hold", "01-04") == "nightly@2027-01-04 will be held."
    bench.schedules.remove("nightly")
    bench.add(DAILY, "2027-01-04T05:30")
    bench.fire(TICK)
    assert (bench.record("01-04").state, bench.record("01-04").orders_ahead) == ("pending", [])
    assert actions(bench, "01-04") == [("hold", bench.client.operations.by, ms(EARLY))]
    assert bench.ask(LATE, "release", "01-04") is None


def test_a_hold_that_comes_while_the_tick_is_decided_is_not_lost(bench):
    commit = bench.decide(TICK)
    bench.ask(TICK, "hold", "01-04")
    with pytest.raises(NotLeading):
        bench.leader.commit(commit)
    bench.restart()
    bench.fire(TICK)
    assert (bench.dates, bench.record("01-04").state) == (["01-04"], "pending")


def test_a_run_by_hand_takes_the_changes_for_its_date(bench):
    bench.ask(EARLY, "skip", "01-04", "job")
    run = bench.context.runs.get(bench.run(EARLY, "01-04", instead=True))
    assert [(order.action, order.paths) for order in run.orders_ahead] == [("skip", ("job",))]
    assert bench.client.operations.dates.orders_ahead("nightly") == {}


def test_release_takes_back_a_hold_or_a_skip(bench):
    bench.ask(EARLY, "hold", "01-04", "job")
    bench.ask(EARLY, "skip", "01-04")
    assert bench.ask(EARLY, "release", "01-04") == "Took back the skip of nightly@2027-01-04."
    with pytest.raises(InputError, match=r"neither held nor skipped\. .*hold job of"):
        bench.ask(EARLY, "release", "01-04")
    bench.ask(EARLY, "release", "01-04", "job")
    bench.fire(TICK)
    assert (bench.record("01-04").state, actions(bench, "01-04")) == ("running", [])


def test_a_skip_counts_once_no_tick_is_to_come(bench):
    dates = DateStore(bench.broker)
    bench.ask(EARLY, "skip", "01-03")
    bench.ask(EARLY, "skip", "01-04")
    assert (bench.record("01-03").skipped, bench.record("01-04").skipped, dates.skip_count()) == (True, False, 1)
    bench.schedules.pause("nightly")
    bench.fire(TICK)
    assert (bench.record("01-04").skipped, dates.skip_count()) == (True, 2)
    bench.ask(LATE, "release", "01-04")
    assert not bench.record("01-04").skipped


def test_a_path_is_checked_when_it_is_named_and_its_removal_is_told(bench):
    with pytest.raises(NotFound, match='Did you mean "job"'):
        bench.ask(EARLY, "skip", "01-04", "jobb")
    bench.ask(EARLY, "skip", "01-04", "job")
    bench.ask(EARLY, "skip", "01-05", "job")
    renamed = jobnet(DAILY)
    renamed.plan.root.steps[0].name = "other"
    assert len(unguarded(bench.client.operations.dates).stranded([renamed.plan])) == 2
    bench.deploy(renamed, EARLY)
    bench.ask(EARLY, "release", "01-05", "job")
    bench.leader.commit(check_orders_ahead(bench.context, ms(EARLY)))
    [problem] = (one for one in bench.client.health().problems if "nightly@" in one.message)
    assert "`jobnet release nightly@2027-01-04 job`" in problem.message
    bench.fire(TICK)
    assert bench.record("01-04").state == "pending"
