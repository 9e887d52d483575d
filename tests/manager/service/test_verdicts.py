"""Waits for jobnets, judged from a real broker one commit at a time."""

import pytest

from jobnet.broker.keys import month_key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import NotLeading
from jobnet_manager.service.loading import Loader
from jobnet_manager.service.storing import store
from tests.manager.engine.bench import plan_of
from tests.manager.service.bench import DAILY

NOW = "2027-01-05"


def begin_waiting(bench, name="nightly", **more):
    run = bench.client.submit_plan(plan_of({"w": {"wait_for": {"jobnet": name, **more}}}), date="2027-01-04")
    Loader(bench.context).load(bench.context.runs.get(run), Commit())
    cycle(bench)
    return run


def cycle(bench):
    store(decisions := bench.engine.advance(), commit := Commit(), 10**9)
    bench.leader.commit(commit)
    bench.context.verdicts.answer(decisions.questions)


@pytest.mark.parametrize("change", ["a new run", "a release"])
def test_no_wait_ends_on_a_date_that_an_operator_has_changed_since_it_was_judged(bench, change):
    bench.add(DAILY, "2027-01-01")
    bench.ask(NOW, "skip", "01-04")
    run = begin_waiting(bench)
    bench.run(NOW, "01-04") if change == "a new run" else bench.ask(NOW, "release", "01-04")
    with pytest.raises(NotLeading):
        cycle(bench)
    assert bench.client.summary(run).state == "running"


def test_a_skip_is_heard_of_and_idle_waits_cost_the_broker_nothing_each(bench):
    def reads_of_dates():
        return bench.redis.info("commandstats")["cmdstat_hget"]["calls"]

    bench.add(DAILY, "2027-01-01")
    run = begin_waiting(bench)
    bench.context.verdicts.look_for_changes()
    before = reads_of_dates()
    bench.context.verdicts.look_for_changes()
    bench.context.verdicts.answer(bench.engine.advance().questions)
    assert reads_of_dates() == before
    bench.ask(NOW, "skip", "01-04")
    bench.context.verdicts.look_for_changes()
    cycle(bench)
    assert bench.client.summary(run).state == "succeeded"


def test_a_damaged_record_holds_up_only_the_waits_for_it_until_it_is_mended(bench):
    bench.add(DAILY, "2027-01-01")
    bench.context.verdicts.look_for_changes()
    bench.redis.hset(key := month_key("nightly", "2027-01-04"), "04", "{")
    run = begin_waiting(bench)
    assert "nightly cannot be judged" in bench.client.status(run).job("w").message
    bench.redis.hset(key, "04", '{"k":true}')
    bench.context.verdicts.look_for_changes()
    cycle(bench)
    assert bench.client.summary(run).state == "succeeded"


def test_a_held_date_is_told_with_its_release(bench):
    bench.add(DAILY, "2027-01-01")
    bench.ask(NOW, "hold", "01-04")
    run, release = begin_waiting(bench), "held: `jobnet release nightly@2027-01-04`."
    assert bench.client.status(run).job("w").message.endswith(f"It will be {release}")
    Loader(bench.context).load(bench.context.runs.get(bench.run(NOW, "01-04")), Commit())
    cycle(bench)
    assert bench.client.status(run).job("w").message.endswith(f"nightly@2027-01-04 is {release}")


def test_a_removal_does_not_excuse_the_dates_that_pass_before_the_next_deploy(bench):
    bench.add(DAILY, "2027-01-01")
    bench.schedules.remove("nightly")
    bench.add(DAILY, "2027-01-04T00:00")
    run = begin_waiting(bench, date="previous")
    cycle(bench)
    assert bench.client.summary(run).state == "running"
    assert "a run of nightly for 2027-01-03" in " ".join(bench.client.operations.runs.explain(run, "w").lines)
