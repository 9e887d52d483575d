"""The order of one name's runs: backfills, ticks, and runs that wait for an earlier date of their own."""

import random

import pytest

from jobnet.errors import InputError
from jobnet.model.messages import Order
from jobnet.model.states import ENDED, ENDED_WELL
from tests.manager.engine.bench import Bench, Handle, plan_of

PLAIN = "{work: }"
YESTERDAY = {"wait_for": {"jobnet": "daily", "date": -1}}
CHAINED = {"wait": YESTERDAY, "work": {"after": "wait"}}
BRANCHED = CHAINED | {"side": {"uses": "db"}, "more": {"after": "side", "uses": "db"}}


def add(bench, day, jobs=PLAIN, overlap="queue", **fields):
    return Handle(bench, bench.add(plan_of(jobs, name="daily", overlap=overlap), f"2027-03-{day:02}", **fields))


def days_worked(bench):
    runs = (attempt.partition("/")[0] for attempt in bench.sent if "/work#" in attempt)
    return [int(bench.summary(run).date[-2:]) for run in runs]


@pytest.mark.parametrize("overlap", ["queue", "skip", "allow"])
def test_a_backfill_goes_oldest_first_and_one_at_a_time_and_on_after_a_failure(bench, overlap):
    third, first, second = (add(bench, day, overlap=overlap, backfill=True) for day in (3, 1, 2))
    bench.settle()
    assert third.summary.message == "Queued behind run r3 (a backfill's runs go one at a time)."
    first.finish(work=1)
    bench.fail_over()
    assert days_worked(bench) == [1, 2]
    second.finish()
    assert days_worked(bench) == [1, 2, 3]


@pytest.mark.parametrize("overlap", ["queue", "skip"])
def test_ticks_are_not_skipped_for_a_backfill_and_go_ahead_of_what_it_has_not_started(bench, overlap):
    first, _ = (add(bench, day, overlap=overlap, backfill=True) for day in (1, 2))
    bench.settle()
    ticks = []
    for day in 20, 21:
        assert bench.engine.live_run_named("daily") is None
        ticks.append(add(bench, day, overlap=overlap, by="schedule"))
        bench.settle()
    for run in first, *ticks:
        run.finish()
    assert days_worked(bench) == [1, 20, 21, 2]


def test_a_held_tick_does_not_keep_a_backfill_back(bench):
    add(bench, 20, orders_ahead=[Order("", "hold")])
    add(bench, 1, backfill=True)
    bench.settle()
    assert days_worked(bench) == [1]


def test_a_tick_stays_queued_behind_the_backfilled_date_that_it_waits_for(bench):
    first, second = (add(bench, day, backfill=True) for day in (1, 2))
    tick = add(bench, 3, CHAINED, by="schedule")
    bench.settle()
    first.finish()
    assert tick.state == "pending"
    second.finish()
    assert days_worked(bench) == [1, 2, 3]


@pytest.mark.parametrize("overlap", ["queue", "skip"])
def test_a_run_lets_the_date_that_it_waits_for_pass_but_never_works_beside_it(bench, overlap):
    first = add(bench, 1, overlap=overlap)
    bench.settle()
    first.finish(work=1)
    second = add(bench, 2, CHAINED | {"side": {}, "later": {"hold": True}}, overlap)
    add(bench, 3, CHAINED)
    bench.settle()
    first.order("rerun")
    assert first.state == "pending"
    second.end("side")
    bench.fail_over()
    second.order("release", "later")
    assert (first.under_way, second.under_way) == (["work"], [])
    snapshot = second.snapshot()
    assert (
        snapshot.job(snapshot.root.locate("later")).message
        == "No command starts while run r1, for 2027-03-01, is live."
    )
    first.finish()
    second.finish()
    assert days_worked(bench) == [1, 1, 2, 3]


def test_a_run_whose_wait_is_over_lets_pass_what_the_run_that_passed_it_waits_for(bench):
    first, third = add(bench, 1), add(bench, 3, overlap="allow")
    bench.settle()
    first.finish(work=1)
    fourth = add(bench, 4, CHAINED)
    third.finish(work=1)
    add(bench, 2, CHAINED)
    third.mark("work", "succeeded")
    assert fourth.states("wait work") == "succeeded pending"
    first.order("rerun")
    assert first.under_way == ["work"]


class Month(Bench):
    """Dates that each wait for the one before arrive in any order, fail, and are held, skipped and rerun."""

    def __init__(self, seed):
        super().__init__({"db": 1})
        self.chance, self.runs, self.passed = random.Random(seed), {}, 0
        self.overlap = self.chance.choice(["queue", "queue", "skip", "allow"])
        self.to_come = self.chance.sample(range(1, 7), 6)

    def inspect(self, decisions):
        at_work = {job.run for jobs in self.engine.under_way.values() for job in jobs.values()}
        assert sum(self.overlap != "allow" or run.record.backfill for run in at_work) <= 1
        self.passed += any(
            run.root.record.state == "running" and run.root.record.message for run in self.engine.runs.values()
        )
        for change in decisions.changed:
            assert not (change.record.backfill and change.record.state == "skipped")

    def arrive(self):
        if self.to_come:
            day = self.to_come.pop()
            jobs = self.chance.choice([CHAINED, BRANCHED]) if day > 1 else PLAIN
            self.runs[day] = add(self, day, jobs, self.overlap, backfill=self.chance.random() < 0.5)

    def end_a_job(self, codes=(0, 0, 1)):
        working = [(run, path) for run in self.runs.values() for path in run.under_way]
        if working:
            run, path = self.chance.choice(working)
            self.report(run.exit(path, self.chance.choice(codes)))
        return bool(working)

    def order(self, action, run):
        try:
            return self.carry_out(Order(run.id, action))
        except InputError:
            return None

    def go_wrong(self):
        self.arrive()
        for _ in range(60):
            run = self.chance.choice(list(self.runs.values()))
            act = self.chance.choice([*"aeeeef", "rerun", "rerun", "hold", "release", "skip", "kill"])
            if act in "aef":
                {"a": self.arrive, "e": self.end_a_job, "f": self.fail_over}[act]()
            else:
                self.order(act, run)
            self.settle()
            run.obey_stops()

    def put_right(self):
        """No wait is killed and none has a timeout, so a deadlock would last."""
        while self.to_come:
            self.arrive()
        for _ in range(200):
            self.settle()
            if not self.end_a_job(codes=[0]):
                for run in self.runs.values():
                    self.order("rerun" if run.state in ENDED else "release", run)
                    self.settle()
            if all(run.state in ENDED_WELL for run in self.runs.values()):
                return
        raise AssertionError({day: (run.state, run.summary.message) for day, run in self.runs.items()})


def test_every_date_ends_well_and_no_two_work_together_whatever_order_they_come_in():
    passed = 0
    for seed in range(50):
        try:
            (month := Month(seed)).go_wrong()
            month.put_right()
        except Exception as error:
            error.add_note(f"Seed {seed}")
            raise
        passed += month.passed > 0
    assert passed > 15
