"""When the engine asks about a wait for a jobnet, and what it does with the verdict."""

import random
from contextlib import suppress

import pytest

from jobnet.errors import InputError
from jobnet.model.messages import Order
from tests.manager.engine.bench import Bench, Handle, plan_of
from tests.support.rules import jobnet

DAY = "2027-03-{}".format


def wait_for(name="x", **more):
    return {"wait_for": {"jobnet": name, **more}}


def questions(bench):
    return [wait for commit in bench.settle() for wait in commit.questions]


def test_a_wait_for_a_unit_ends_while_its_run_goes_on():
    bench = Bench()
    waiter = bench.submit({"w": wait_for(unit="net")})
    other = bench.submit("{net: {jobs: {a: , b: }}, c: }", name="x")
    other.end("net/a")
    assert waiter.state == "running"
    other.end("net/b")
    assert (waiter.state, other.state) == ("succeeded", "running")


def test_many_jobs_share_a_question_which_only_a_change_that_concerns_them_raises_again():
    bench = Bench()
    other, earlier = (bench.submit("{a: , b: }", name="x", date=DAY(day)) for day in (31, 30))
    bench.add(plan_of({"w": {"for_each": "1..300", **wait_for()}}))
    assert len(questions(bench)) == 1
    for event in (earlier.exit("a"), earlier.exit("b"), other.exit("a")):
        bench.report(event)
        assert questions(bench) == []
    bench.report(other.exit("b"))
    assert (len(questions(bench)), list(bench.engine.waits)) == (1, [])


@pytest.mark.parametrize("how", ["a rerun", "a new run"])
def test_a_verdict_is_withdrawn_if_its_date_starts_again_before_the_wait_has_ended(how):
    bench = Bench()
    waiter, other = bench.submit({"w": wait_for()}), bench.submit("{a: }", name="x")
    bench.report(other.exit("a"))
    bench.commit()
    if how == "a rerun":
        bench.carry_out(Order(other.id, "rerun", ("a",)))
    else:
        other = Handle(bench, bench.add(bench.plans[other.id]))
    bench.settle()
    assert waiter.state == "running"
    other.end("a")
    assert waiter.state == "succeeded"


def test_a_timeout_names_the_missing_dates_also_just_after_a_failover():
    bench = Bench()
    (failed := bench.submit("{a: }", name="x", date=DAY(29))).end("a", 1)
    bench.submit("{a: }", name="x", date=DAY(30)).end("a")
    waiter = bench.submit({"w": {**wait_for(date="-6..0"), "timeout": "1h"}})
    bench.set_time(bench.now + 3_600_000)
    bench.fail_over()
    bench.settle()
    assert waiter.record("w").message == (
        "x had not ended well for 2027-03-29 and 2027-03-31 within the timeout of 1h. "
        f"x@2027-03-29 failed: `jobnet rerun {failed.id}`. "
        "x@2027-03-31 has no run: `jobnet submit FILE --date 2027-03-31`, or `jobnet skip x@2027-03-31`."
    )


@pytest.mark.parametrize("overlap", ["queue", "skip"])
def test_a_run_that_waits_for_its_own_yesterday_lets_that_dates_rerun_pass(overlap):
    bench, jobs = Bench(), {"w": wait_for(date="previous"), "a": {"after": "w"}}
    (first := bench.submit(jobs, name="x", date=DAY(30), overlap=overlap)).end("a", 1)
    second = bench.submit(jobs, name="x", date=DAY(31), overlap=overlap)
    bench.fail_over()
    first.order("rerun")
    assert (first.under_way, second.sent) == (["a"], [])
    first.end("a")
    assert second.under_way == ["a"]


def test_a_mondays_tick_goes_behind_a_backfill_of_the_week_before():
    bench, jobs = Bench(), {"w": wait_for(date="previous"), "a": {"after": "w"}}
    bench.rules["x"] = jobnet("business_day: every, at: '06:00', timezone: UTC").rule
    bench.submit("{a: }", name="x", date=DAY(23)).end("a")
    plan = plan_of(jobs, name="x", overlap="queue")
    runs = [Handle(bench, bench.add(plan, DAY(day), backfill=True)) for day in (24, 25, 26)]
    runs.append(Handle(bench, bench.add(plan, DAY(29), by="schedule")))
    bench.settle()
    for run in runs:
        assert [other for other in runs if other.under_way] == [run]
        run.end("a")


class Checked(Bench):
    """No wait may end unless it is met by what was stored before that commit, and by the runs that came with it."""

    def commit(self):
        waits = {wait: self.verdict(wait).is_met for wait in self.engine.waits}
        decisions = super().commit()
        for wait in decisions.verdicts_used:
            assert waits[wait] and self.verdict(wait).is_met
        return decisions


@pytest.mark.parametrize("seed", range(30))
def test_a_wait_ends_exactly_when_it_is_met_whatever_happens_to_its_jobnet(seed):
    bench, chance, others, waiters = Checked(), random.Random(seed), [], []
    schedule = chance.choice(["", "cron: 0 6 * * *, timezone: UTC", "cron: 0 * * * *, timezone: UTC"])
    bench.rules["x"] = jobnet(schedule).rule
    plan = plan_of("{a: , b: {after: a}}", name="x", overlap=chance.choice(["allow", "queue", "skip"]))
    if not schedule:
        others.append(Handle(bench, bench.add(plan, DAY(20))))
    for _ in range(80):
        action, day = chance.random(), DAY(chance.randint(28, 30))
        if action < 0.15:
            more = chance.choice([{}, {"date": "previous"}, {"date": "-1..0"}]) | chance.choice([{}, {"unit": "a"}])
            waiters.append(Handle(bench, bench.add(plan_of({"w": wait_for(**more)}), day)))
        elif action < 0.3:
            others.append(Handle(bench, bench.add(plan, day)))
        elif action < 0.35:
            bench.fail_over()
        elif action < 0.5 and others:
            order = chance.choice([("rerun", ()), ("rerun", ("a",)), ("skip", ("b",))])
            with suppress(InputError):
                bench.carry_out(Order(chance.choice(others).id, *order))
        elif busy := [run for run in others if run.under_way]:
            run = chance.choice(busy)
            bench.report(run.exit(run.under_way[0], chance.choice([0, 0, 0, 1])))
        bench.commit()
        if chance.random() < 0.3:
            bench.settle()
            assert not any(bench.verdict(wait).is_met for wait in bench.engine.waits)
            assert bool(bench.engine.waits) == any(waiter.state == "running" for waiter in waiters)
