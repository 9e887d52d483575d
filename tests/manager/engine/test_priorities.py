"""`priority`, in a file and as an order."""

import pytest

from jobnet.errors import InputError
from jobnet.model.messages import Order
from tests.manager.engine.bench import Handle, plan_of
from tests.manager.engine.farm import Farm

LINES = pytest.mark.parametrize(
    "keys",
    [{"exec_agent": "a"}, {"exec_agent": "app"}, {"exec_agent": "big", "uses": "db"}],
    ids=["slot", "group", "db"],
)


@pytest.fixture
def farm():
    return Farm({"a": 1, "big": 99}, {"app": ["a"]}, {"db": 1})


def submit_apart(farm, keys, **priorities):
    runs = {}
    for name, priority in priorities.items():
        runs[name] = farm.submit({name: keys | {"priority": priority}})
        farm.pass_time(1)
    return runs


@LINES
def test_waiting_jobs_go_highest_first_then_oldest_and_displace_none(farm, keys):
    submit_apart(farm, keys, busy=-100, low=-1, old=0, new=0, urgent=100, high=1)
    farm.fail_over()

    assert farm.end_each_in_turn() == ["busy", "urgent", "high", "old", "new", "low"]


@LINES
def test_jobs_that_become_ready_together_arrive_in_that_order(farm, keys):
    nested = {"priority": 5, "jobs": {"plain": keys | {"priority": 0}, "high": keys}}

    farm.submit({"low": keys | {"priority": -1}, "first": keys, "net": nested, "urgent": keys | {"priority": 9}})

    assert farm.end_each_in_turn() == ["urgent", "net/high", "first", "net/plain", "low"]


@LINES
def test_so_do_those_of_runs_that_start_together(farm, keys):
    farm.add(plan_of({"plain": keys}))
    farm.add(plan_of({"urgent": keys}, priority=1))
    farm.settle()

    assert farm.end_each_in_turn() == ["urgent", "plain"]


def test_an_urgent_job_goes_ahead_of_more_jobs_than_one_commit_holds(farm):
    farm.submit({"bulk": {"for_each": "1..1500"}, "urgent": {"priority": 1}}, exec_agent="a")

    assert farm.started == ["urgent"]


def test_max_parallel_lets_the_highest_go_first(farm):
    run = farm.submit({"w": {}, "x": {}, "y": {}, "z": {"priority": 1}}, exec_agent="big", max_parallel=1)

    run.order("priority", "y", priority=1)

    assert farm.end_each_in_turn() == ["z", "y", "w", "x"]


@LINES
def test_an_order_moves_waiting_jobs_up_or_down_and_they_keep_their_age(farm, keys):
    runs = submit_apart(farm, keys, busy=0, lowered=5, raised=0, plain=0, high=3)

    assert runs["raised"].order("priority", "raised", priority=3) == "raised now has priority 3."
    runs["lowered"].order("priority", priority=-1)

    assert runs["raised"].snapshot().status().job("raised").priority == 3
    assert runs["raised"].actions == ["priority --to 3 raised", "priority --to -1"]
    assert farm.end_each_in_turn() == ["busy", "raised", "high", "plain", "lowered"]


def test_the_last_order_counts_and_lasts_through_a_failover_and_a_rerun(farm):
    run = farm.submit(
        {"first": {}, "net": {"after": "first", "jobs": {"x": {}, "y": {}}}, "net2": {"after": "first"}},
        exec_agent="big",
    )
    run.order("priority", "net/x", priority=1)
    run.order("priority", "net2", priority=4)
    assert run.order("priority", "net", priority=2) == "net, with 2 jobs yet to start, now has priority 2."
    run.order("priority", "net/y", priority=3)
    farm.fail_over()
    run.finish()

    run.order("rerun", "")
    run.finish()

    assert [run.job(path).priority for path in ("first", "net/x", "net/y", "net2")] == [0, 2, 3, 4]


def test_an_order_for_more_jobs_than_one_commit_holds_survives_a_failover(farm):
    farm.submit({"busy": {}, "other": {}}, exec_agent="a")
    run = Handle(farm, farm.add(plan_of({"bulk": {"for_each": "1..1500", "exec_agent": "a"}})))
    farm.settle()
    farm.carry_out(Order(run.id, "priority", priority=1))
    assert len(farm.commit().reorders["a"]) == 1000

    farm.fail_over()

    assert sum(len(decisions.reorders["a"]) for decisions in farm.settle()) == 500


def test_an_order_for_what_has_started_is_refused(farm):
    run = farm.submit({"j": {}, "w": {"wait_for": {"jobnet": "other"}}}, exec_agent="a")

    for path, words in {"j": "j is running", "w": "w is a wait", "": "has no command left to start"}.items():
        with pytest.raises(InputError, match=words):
            run.order("priority", path, priority=1)
    assert not run.summary.priorities
