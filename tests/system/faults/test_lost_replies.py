"""Calls whose replies are lost, and calls that reach the broker long after their sender gave them up."""

import random

import pytest

from jobnet import Client
from tests.support.harm import ONE_SLOT, await_idle, await_turns, outcomes, start_manager, through


@pytest.mark.parametrize("hold", ["hold_request", "hold_reply"])
def test_losing_one_call_of_each_script_repeats_nothing(cluster, proxy, hold):
    calls = [(name, "") for name in ("lead", "attach", "configure", "report", "submit", "order", "admit")]
    calls += [("commit", "/first#1"), ("report", '"exit_code":7'), ("commit", '"exit_code":7'), ("commit", "/first#2")]
    traps = [getattr(proxy, hold)(name, containing).drop() for name, containing in calls]
    start_manager(cluster, env=through(proxy))
    cluster.start_agent("agent1", {"max_running": 1, "max_waiting": 1}, wait=False, env=through(proxy))
    witness = cluster.witness
    jobs = {"first": {"command": witness.command(then="exit 7")}, "second": {"command": witness.command()}}

    with Client(proxy.url) as client:
        run = client.submit(cluster.write({"jobs": jobs}))
        assert outcomes(cluster.wait(run)) == {"first": ("failed", 7), "second": ("succeeded", 0)}
        client.rerun(run)

    assert outcomes(cluster.wait(run)) == {"first": ("failed", 7), "second": ("succeeded", 0)}
    assert all(trap.caught.is_set() for trap in traps)
    assert [(start.path, start.attempt) for start in witness.starts] == [("first", 1), ("second", 1), ("first", 2)]
    assert [summary.id for summary in cluster.client.runs()] == [run]
    assert [entry.action for entry in cluster.client.history(run) if hasattr(entry, "action")] == ["submit", "rerun"]
    await_idle(cluster)


def test_calls_that_arrive_late_change_nothing(cluster, proxy):
    calls = [("commit", "/job[1]#1"), ("attach", ""), ("admit", "/job[1]#1"), ("report", '"is":"ended"')]
    traps = [proxy.hold_request(name, containing) for name, containing in calls]
    start_manager(cluster, env=through(proxy))
    cluster.start_agent("agent1", ONE_SLOT, wait=False, env=through(proxy))
    first = cluster.submit({"job": {"for_each": "1..2", "command": cluster.witness.command()}})
    for trap in traps:
        trap.wait()
        proxy.hang_up()
    ended = cluster.wait(first)
    second = cluster.submit_gated(2)
    cluster.await_counts(second, running=1, waiting=1)

    for trap in traps:
        trap.release()
    await_turns(cluster)

    assert cluster.client.status(first) == ended
    assert cluster.states(second) == {"job[1]": "running", "job[2]": "waiting"}
    cluster.witness.open()
    assert cluster.wait(second).ended_well
    assert (len(cluster.witness.starts), cluster.witness.peak()) == (4, 1)
    await_idle(cluster)


def test_an_admission_that_arrives_late_takes_no_slot_from_its_repeat(cluster, proxy):
    late, repeat = proxy.hold_request("admit"), proxy.hold_request("admit")
    start_manager(cluster)
    cluster.start_agent("agent1", ONE_SLOT, wait=False, env=through(proxy))
    run = cluster.submit({"job": {"command": cluster.witness.command()}})
    late.wait()
    proxy.hang_up()
    repeat.wait()

    late.release()
    assert cluster.client.host("agent1").running == 0
    repeat.release()

    assert cluster.wait(run).ended_well
    await_idle(cluster)


def test_a_large_plan_arrives_whole_though_replies_to_its_upload_are_lost(cluster, proxy):
    traps = [proxy.hold_reply(name).drop() for name in ("upload", "submit")]
    noise = random.Random(0)
    jobs = {f"job{number}": {"command": f": {noise.randbytes(40_000).hex()}"} for number in range(20)}

    with Client(proxy.url) as client:
        run = client.submit(cluster.write({"jobs": jobs}))

    assert all(trap.caught.is_set() for trap in traps)
    assert [summary.id for summary in cluster.client.runs()] == [run]
    assert list(cluster.states(run)) == list(jobs)
