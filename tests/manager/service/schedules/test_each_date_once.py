"""Whatever operators and managers do, no date runs twice unasked, and each due date has a run or a recorded miss.

The rules are simple enough for the test to work out their ticks by itself.
"""

import random
from collections import defaultdict
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

import pytest

from jobnet.broker.manager.leader import Leader, NotLeading
from jobnet.broker.stores.dates import DateStore
from jobnet.errors import InputError
from jobnet.model import catch_up
from jobnet.model.pauses import Pauses
from jobnet.model.runs import tick_run_id
from tests.support.rules import ms

START = datetime(2027, 1, 4)
DATES = [START.date() + timedelta(day) for day in range(-3, 40)]
OFFSETS = {"UTC": 0, "Asia/Tokyo": 9, "America/Bogota": -5}


class Rule(NamedTuple):
    text: str | None
    ticks: list[tuple[datetime, date]]
    is_daily: bool


def pick_rule(rng):
    """Once-a-day rules tick on the hour, and the others at a quarter past."""
    kind = rng.choices(["cron", "business_day", "twice", "on demand"], [5, 3, 1, 1])[0]
    if kind == "on demand":
        return Rule(None, [], False)
    zone, closed = rng.choice(list(OFFSETS)), rng.choice([[], [], [5, 6]])
    hour = rng.randrange(48 if kind == "business_day" else 24)
    text, hours = {
        "cron": (f"cron: 0 {hour} * * *", [hour]),
        "business_day": (f"business_day: every, at: '{hour:02}:00'", [hour]),
        "twice": ("cron: '15 4,16 * * *'", [4.25, 16.25]),
    }[kind]
    text += f", timezone: {zone}, calendar: {{closed: [{'sat, sun' if closed else '12-25'}]}}"
    ticks = [
        (datetime(day.year, day.month, day.day) + timedelta(hours=hour - OFFSETS[zone]), day)
        for day in DATES
        for hour in hours
        if day.weekday() not in closed
    ]
    return Rule(f"{text}, catch_up: {rng.choice(['latest', 'none', 'all'])}", ticks, len(hours) == 1)


class Fortnight:
    """One schedule's life. `due` has the dates that it owes, and `runs` how each run of a date came about."""

    def __init__(self, bench, seed):
        self.bench, self.rng, self.now = bench, random.Random(seed), START
        self.rule, self.pauses, self.is_away = Rule(None, [], False), Pauses(), False
        self.due, self.runs, self.seen = set(), defaultdict(list), set()
        self.frequent_ticks, self.asked_for = set(), {}
        self.deploy()

    @property
    def time(self):
        return self.now.isoformat()

    def live(self):
        moves = {self.deploy: 6, self.by_hand: 4, self.backfill: 1, self.race: 2, self.add_again: 1}
        moves |= {self.pause_schedule: 1, self.pause_cluster: 1, self.lose_manager: 2, self.fail_over: 1}
        for _ in range(70):
            self.pass_time()
            self.rng.choices(list(moves), list(moves.values()))[0]()
            self.note_runs()
            if not self.is_away:
                self.fire()
        self.settle()

    def pass_time(self):
        later = self.now + timedelta(minutes=self.rng.choice([1, 20, 90, 300, 900]), seconds=1)
        self.due |= {day for at, day in self.rule.ticks if self.now < at <= later}
        self.now = later

    def fire(self):
        self.bench.context.pauses, self.bench.ticker.wake_at = self.pauses, 1
        self.bench.fire(self.time)
        self.note_runs()

    def settle(self):
        self.is_away = False
        if self.pauses.since is not None:
            self.pause_cluster()
        self.fire()

    def note_runs(self):
        for run in sorted(self.bench.context.runs.newest_first("nightly"), key=lambda run: run.sequence):
            if run.id not in self.seen:
                self.seen.add(run.id)
                how = "frequent" if run.id in self.frequent_ticks else self.asked_for.get(run.id, "once")
                self.runs[run.date].append(how)

    def deploy(self):
        old, self.rule = self.rule, pick_rule(self.rng)
        self.bench.add(self.rule.text, self.time, "overlap: allow")
        if self.rule.is_daily:
            coming = {day for at, day in old.ticks if at > self.now}
            self.due |= {day for at, day in self.rule.ticks if at <= self.now and day in coming}
        else:
            self.frequent_ticks |= {tick_run_id("nightly", ms(at.isoformat())) for at, _ in self.rule.ticks}

    def add_again(self):
        self.settle()  # Removing a schedule gives up the ticks that are overdue.
        self.bench.schedules.remove("nightly")
        if self.rng.random() < 0.5:
            self.fire()
        self.now += timedelta(seconds=1)
        self.deploy()

    def near_day(self):
        return (self.now + timedelta(self.rng.randint(-2, 1))).date()

    def by_hand(self):
        options = self.rng.choice([{}, {}, {"instead": True}, {"again": True}])
        with suppress(InputError):
            run = self.bench.run(self.time, f"{self.near_day():%m-%d}", **options)
            self.asked_for[run] = "again" if "again" in options else "once" if self.rule.is_daily else "frequent"

    def backfill(self):
        last, dates = self.near_day(), self.bench.client.operations.dates
        with suppress(InputError):
            self.bench.at(self.time, lambda: dates.backfill("nightly", last - timedelta(2), last))

    def race(self):
        """An operator acts between the leader's decision and its commit."""
        self.bench.context.pauses, self.bench.ticker.wake_at = self.pauses, 1
        commit = self.bench.decide(self.time)
        self.by_hand()
        self.note_runs()
        try:
            self.bench.leader.commit(commit)
        except NotLeading:
            self.bench.restart()

    def fail_over(self):
        """The leader is deposed with a decision that it has not committed."""
        self.bench.context.pauses, self.bench.ticker.wake_at = self.pauses, 1
        commit, deposed = self.bench.decide(self.time), self.bench.leader
        deposed.resign()
        self.bench.leader = Leader(self.bench.broker, "next")
        self.bench.restart()
        with pytest.raises(NotLeading):
            deposed.commit(commit)

    def lose_manager(self):
        self.is_away = not self.is_away

    def pause_schedule(self):
        schedules = self.bench.schedules
        change = schedules.resume if schedules.get("nightly").paused else schedules.pause
        self.bench.at(self.time, lambda: change("nightly"))

    def pause_cluster(self):
        now = ms(self.time)
        self.pauses = self.pauses.begun(now, "ann") if self.pauses.since is None else self.pauses.ended(now)

    def ran_twice(self):
        """A run that is meant to be its date's only one came after another, that was not asked for as an extra."""
        counted = {day: [how for how in runs if how != "again"] for day, runs in self.runs.items()}
        return [day for day, runs in counted.items() if "once" in runs[1:]]

    def vanished(self):
        records = DateStore(self.bench.broker).of_name("nightly", sorted(self.due))
        return [day for day, record in records.items() if not self.runs.get(str(day)) and not record.was_missed]


def fortnights(bench, seeds):
    for seed in seeds:
        bench.redis.flushall()
        bench.restart()
        (fortnight := Fortnight(bench, seed)).live()
        yield seed, fortnight


def test_no_date_runs_twice_unasked_and_none_vanishes(bench):
    for seed, fortnight in fortnights(bench, range(20)):
        assert fortnight.due and fortnight.runs
        assert (seed, fortnight.ran_twice(), fortnight.vanished()) == (seed, [], [])


@pytest.mark.parametrize(
    ("name", "stub", "fault"),
    [
        ("is_settled", lambda *_: False, Fortnight.ran_twice),
        ("_overtaken", lambda *_: iter(()), Fortnight.vanished),
    ],
    ids=["the once-only check", "catching up a moved time"],
)
def test_the_property_fails_without(bench, monkeypatch, name, stub, fault):
    monkeypatch.setattr(catch_up, name, stub)
    assert any(fault(fortnight) for _, fortnight in fortnights(bench, range(20)))
