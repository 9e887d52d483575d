"""One run's fault, or one bad event, stays where it is."""

import json
import signal
import zlib

import pytest

from jobnet import InputError
from jobnet.broker.keys import HostKey, Key
from jobnet.broker.stores.runs import RunStore
from jobnet.files.compiler import load_jobnet
from jobnet.model.deploys import Definition, Deploy
from tests.support.harm import Tripwire, await_exit, await_idle, end_lease, outcomes, start_manager
from tests.support.waiting import eventually

GOOD = {"job": {"command": "true"}}


def plan_that_raises(cluster, **root):
    plan = load_jobnet(cluster.write({"jobs": GOOD, "name": "bad", **root})).plan
    plan.root.steps[0].after = (7,)
    return plan


def cause_of_setting_aside(cluster, run):
    return eventually(lambda: RunStore(cluster.broker).get(run).set_aside)


def test_a_run_that_raises_is_set_aside_by_every_manager_and_can_be_killed(cluster):
    client = cluster.start().client
    going = cluster.submit_gated(1)
    bad = client.submit_plan(plan_that_raises(cluster, overlap="queue"))
    queued = cluster.submit(GOOD, name="bad", overlap="queue")

    assert "IndexError" in cause_of_setting_aside(cluster, bad)
    cluster.manager.stop()
    cluster.manager.start()
    cluster.witness.open()
    assert cluster.wait(going).ended_well
    assert client.summary(queued).state == "pending"
    with pytest.raises(InputError, match="is set aside"):
        client.hold(bad, "job")

    client.kill(bad)
    assert client.summary(bad).state == "killed"
    assert cluster.wait(queued).ended_well
    assert not cluster.redis.client.exists(Key.RUNS_SET_ASIDE)


def test_a_schedule_whose_runs_raise_or_whose_plan_is_damaged_stops_no_other(cluster):
    cluster.start()
    often = {"cron": "* * * * * *", "timezone": "UTC"}
    good = load_jobnet(cluster.write({"jobs": {"job": {"command": cluster.witness.command()}}, "schedule": often}))
    deploy = cluster.client.operations.deploys.deploy
    for plan in (plan_that_raises(cluster), load_jobnet(cluster.write({"jobs": GOOD, "name": "damaged"})).plan):
        deploy(Deploy([Definition(plan, good.rule)]))
    cluster.redis.client.hset("jobnet:schedule:damaged", "plan", zlib.compress(b"{}"))
    deploy(Deploy([Definition(good.plan, good.rule)]))

    cluster.witness.await_starts(3)

    cause_of_setting_aside(cluster, cluster.client.runs(name="bad")[-1].id)
    eventually(lambda: b"damaged cannot fire" in b"".join(cluster.redis.client.hvals(Key.MANAGER_PROBLEMS)))


def set_aside_with_a_job_running(cluster):
    """By damaging a record while no manager is up. Returns the run, and a way to mend it."""
    cluster.start()
    witness, redis = cluster.witness, cluster.redis.client
    run = cluster.submit({"a": {"command": witness.command("gate")}, "b": {"after": "a", "command": witness.command()}})
    cluster.await_state(run, "a", "running")
    cluster.manager.stop()
    redis.hset(units := f"jobnet:run:{run}:units", 2, "{")
    cluster.manager.start()
    cause_of_setting_aside(cluster, run)
    return run, lambda: redis.hdel(units, 2)


def test_killing_a_run_that_is_set_aside_kills_its_jobs(cluster):
    run, mend = set_aside_with_a_job_running(cluster)
    mend()

    cluster.client.kill(run)

    await_exit(cluster.witness.await_starts(1)[0].pid)
    status = cluster.wait(run)
    assert (status.state, status.job("a").state, status.counts) == ("killed", "lost", {"pending": 1, "lost": 1})
    await_idle(cluster)


def test_a_run_that_is_taken_up_again_gets_the_results_that_came_meanwhile(cluster):
    run, mend = set_aside_with_a_job_running(cluster)
    cluster.witness.open()
    await_idle(cluster)
    mend()
    cluster.manager.stop()
    cluster.manager.start()
    eventually(cluster.client.manager)

    assert "no longer set aside" in cluster.client.rerun(run)

    assert cluster.wait(run).state == "succeeded"
    assert cluster.witness.started == ["a", "b"]


def test_a_run_that_kills_each_manager_that_loads_it_is_set_aside(cluster):
    large = cluster.submit({"job": {"for_each": "1..10001", "command": "true"}})
    for _ in range(3):
        wire = Tripwire(cluster, "before", "jobnet_manager.engine.engine:Engine.open", large)
        assert start_manager(cluster, env=wire.env).wait() == -signal.SIGKILL
        end_lease(cluster)

    start_manager(cluster)
    cluster.start_agent("agent1")

    assert "3 managers in a row died" in cause_of_setting_aside(cluster, large)
    assert cluster.wait(cluster.submit(GOOD)).ended_well


def end_three_jobs_unheard(cluster):
    """Returns the run, and its host's events, which are taken out of the outbox."""
    redis, outbox = cluster.start().redis.client, HostKey.OUTBOX.of("agent1")
    run = cluster.submit_gated(3)
    cluster.await_counts(run, running=3)
    cluster.manager.stop()
    cluster.witness.open()
    eventually(lambda: not redis.exists(HostKey.PHASES.of("agent1")))
    events = [event for _, fields in redis.xrange(outbox) for event in json.loads(fields[b"events"])]
    redis.delete(outbox)
    return run, sorted((event for event in events if event["is"] == "ended"), key=lambda event: event["attempt"])


def test_an_event_that_cannot_be_read_costs_only_its_own_job(cluster):
    run, events = end_three_jobs_unheard(cluster)
    events[1]["reason"] = "from_a_newer_agent"
    cluster.redis.client.xadd(HostKey.OUTBOX.of("agent1"), {"events": json.dumps(events)})

    cluster.manager.start()

    status, ok = cluster.wait(run), ("succeeded", 0)
    assert outcomes(status) == {"job[1]": ok, "job[2]": ("lost", "process_gone"), "job[3]": ok}
    assert "from_a_newer_agent" in status.job("job[2]").message


def test_results_that_never_arrive_are_asked_for_again(cluster):
    run, _ = end_three_jobs_unheard(cluster)

    cluster.manager.start()

    assert cluster.wait(run).counts == {"succeeded": 3}
    assert len(cluster.witness.starts) == 3


def test_large_jobs_for_a_misspelt_host_hold_up_no_other_run(make_cluster):
    cluster = make_cluster(settings={"maxmemory": "16mb"}).start(None, "--host-timeout", "2s")
    flood = cluster.submit({"job": {"for_each": "1..2000", "exec_agent": "agnet1", "command": f": {'x' * 10_000}"}})
    eventually(lambda: cluster.client.summary(flood).state != "pending")

    assert cluster.wait(cluster.submit(GOOD)).ended_well

    assert cluster.wait(flood).counts == {"failed_to_start": 2000}
