"""The record of dates and the index of runs by name, as runs are stored, change and go."""

import datetime

import pytest
from msgspec.json import encode
from msgspec.structs import replace

from jobnet.broker.keys import Key
from jobnet.broker.manager import removal
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.dates import forget_dates
from jobnet.broker.manager.leader import Leader
from jobnet.broker.manager.migrations import migrate
from jobnet.broker.manager.runs import replace_plan, store_changes
from jobnet.broker.stores.dates import DateStore
from jobnet.broker.stores.runs import DateTaken, RunStore
from jobnet.model.dates import DateRecord
from jobnet.model.messages import Order
from jobnet.model.runs import new_run
from jobnet.model.states import State
from tests.support.history import copies, plan_of
from tests.system.upgrades.capture import read_sample, restore_broker

DAY = datetime.date(2027, 3, 31)


class Night:
    """Runs of the name `night`, whose states the test sets as a leader would."""

    def __init__(self, cluster):
        self.broker, self.redis = cluster.broker, cluster.redis.client
        self.runs, self.dates, self.leader = RunStore(self.broker), DateStore(self.broker), Leader(self.broker, "test")
        self.leader.claim()
        self.plan, self._count = plan_of(copies(1)), 0

    def submit(self, date=DAY, claim="nothing"):
        self._count += 1
        return self.runs.submit(replace(new_run(self.plan, date, "ann"), sequence=self._count), self.plan, claim)

    def commit(self, write):
        write(commit := Commit())
        self.leader.commit(commit)

    def set(self, run, state):
        self.commit(lambda commit: store_changes(commit, replace(self.runs.get(run), state=State(state)), {}))

    @property
    def newest(self):
        record = self.dates.get("night", DAY)
        return record.run, record.state, record.ended_well


@pytest.fixture
def night(cluster):
    return Night(cluster)


def test_the_newest_run_stands_for_its_date_and_those_that_ended_well_are_counted(night):
    first = night.submit()
    night.set(first, "succeeded")
    second = night.submit()
    assert night.newest == (second, "pending", 1)
    night.set(second, "failed")
    for state in ("running", "failed"):
        night.set(first, state)
        assert night.newest == (second, "failed", 0)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0), (0, 2, 1)])
def test_runs_that_overlap_skipped_are_left_aside_in_whatever_order_that_is_stored(night, order):
    night.set(night.submit(), "succeeded")
    runs = [night.submit() for _ in range(3)]
    for number in order:
        night.set(runs[number], "skipped" if number else "running")
    assert night.newest == (runs[0], "running", 1)


def test_a_dates_only_run_gives_back_its_tick_and_orders_if_overlap_skips_it(night):
    orders = [Order("night@2027-03-31", "skip", ("job",), by="ann", id="1", at=1_800_000_000_123)]
    assert night.dates.change_ahead("night", DAY, DateRecord(), DateRecord(orders_ahead=orders))
    run = night.submit(claim="date")
    with pytest.raises(DateTaken):
        night.submit(claim="date")
    night.set(run, "skipped")
    assert night.dates.get("night", DAY) == DateRecord(tick="overlap", orders_ahead=orders)


def test_a_change_ahead_is_refused_if_another_came_since_it_was_read(night):
    one, other = (DateRecord(orders_ahead=[Order("night@2027-03-31", "hold", id=name)]) for name in ("one", "other"))
    stored = [night.dates.change_ahead("night", DAY, DateRecord(), new) for new in (one, one, other)]
    assert (stored, night.dates.get("night", DAY)) == ([True, True, False], one)


def test_a_date_outlasts_its_run_and_is_forgotten_without_trace(night):
    night.set(run := night.submit(), "warning")
    held = DateRecord(orders_ahead=[Order("night@2027-03-01", "hold", id="1")])
    night.dates.change_ahead("night", "2027-03-01", DateRecord(), held)
    night.commit(lambda commit: removal.expire(night.broker, commit, [night.runs.get(run)], 0))
    night.commit(lambda commit: forget_dates(commit, -1))
    assert (night.newest, night.dates.earliest("night")) == ((run, "warning", 1), DAY)
    night.commit(lambda commit: forget_dates(commit, 0))
    assert night.redis.keys("*night*") == [] and not night.redis.exists(Key.DATES_EXPIRING)


def test_runs_are_read_by_name_and_since_a_time(night):
    runs = {night.submit(DAY - datetime.timedelta(day)) for day in range(45)}
    night.plan = plan_of(copies(1), "other")
    night.submit()
    found = list(night.runs.newest_first("night"))
    times = [run.submitted_at for run in found]
    assert {run.id for run in found} == runs and times == sorted(times, reverse=True)
    assert list(night.runs.newest_first("night", times[30])) == [run for run in found if run.submitted_at >= times[30]]
    assert night.dates.earliest("night") == DAY - datetime.timedelta(44)


def test_a_corrected_plan_takes_the_place_of_the_runs_own(night):
    run, corrected = night.submit(), plan_of(copies(1, command="false"))
    night.commit(lambda commit: replace_plan(commit, run, corrected))
    assert night.runs.plan(run) == corrected


def test_the_migration_builds_the_record_from_format_1_however_often_it_is_begun(cluster):
    restore_broker(cluster, read_sample(1))
    cluster.redis.client.delete(Key.LEADER)
    night = Night(cluster)
    runs = {run.name: run for run in night.runs.newest_first()}
    ended, live = runs["ended"], runs["live"]
    night.redis.hset(Key.RUNS, ended.id, encode(replace(ended, by="schedule", state=State.SUCCEEDED)))
    night.redis.sadd(f"jobnet:ended-well:{ended.date}:ended", ended.id)

    for _ in range(2):
        night.redis.set(Key.FORMAT, 1)
        migrate(night.broker, night.leader, target=2)

    assert night.dates.get("ended", ended.date) == DateRecord(ended.id, State.SUCCEEDED, 1, "used")
    assert night.dates.get("live", live.date) == DateRecord(live.id, State.RUNNING)
    assert [run.id for run in night.runs.newest_first("live")] == [live.id]
    assert str(night.dates.earliest("live")) == live.date
    assert night.dates.upgraded_at() > 0 and not night.redis.keys("jobnet:ended-well:*")
