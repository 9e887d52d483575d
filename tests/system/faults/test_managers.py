"""Of several managers one leads, and any of them can carry on from another."""

from jobnet.broker.keys import Key
from tests.support.harm import await_idle, end_lease, start_manager, through
from tests.support.waiting import eventually


def chain(cluster):
    first, second = cluster.witness.command("gate"), cluster.witness.command()
    return cluster.submit({"first": {"command": first}, "second": {"command": second, "after": "first"}})


def test_a_standby_takes_over_within_ten_seconds_of_the_leaders_death(cluster):
    leader = cluster.start().manager
    standby = cluster.start_manager()
    run = chain(cluster)
    cluster.await_state(run, "first", "running")
    assert f"Standing by: process {leader.pid} " in standby.log and "Leading" not in standby.log

    leader.kill()
    lease_left_ms = int(cluster.redis.client.hget(Key.LEADER, "until")) - cluster.broker.time()
    cluster.witness.open()

    assert lease_left_ms < 9000
    assert cluster.wait(run).ended_well
    assert cluster.client.manager().startswith(f"process {standby.pid} ")
    assert cluster.wait(cluster.submit({"local": {"command": "true"}})).job("local").host == "agent1"

    assert standby.stop() == 0
    assert cluster.client.manager() is None


def test_a_frozen_leader_that_wakes_up_writes_nothing(cluster, proxy):
    """Its commit would send a job that the next leader has since been told to hold."""
    commit = proxy.hold_request("commit", "/second#1")
    frozen = start_manager(cluster, env=through(proxy))
    cluster.start_agent("agent1")
    run = chain(cluster)
    cluster.await_state(run, "first", "running")
    cluster.witness.open()
    commit.wait()
    frozen.freeze()
    end_lease(cluster)
    cluster.client.hold(run, "second")
    successor = cluster.start_manager()
    cluster.await_counts(run, pending=1, succeeded=1)
    before = cluster.client.status(run)

    commit.release()
    frozen.thaw()

    eventually(lambda: f"Standing by: process {successor.pid} " in frozen.log)
    assert cluster.client.status(run) == before
    assert cluster.witness.started == ["first"]
    cluster.client.release(run, "second")
    assert cluster.wait(run).ended_well
    await_idle(cluster)


def test_a_broker_setting_that_is_changed_under_the_manager_is_a_problem_until_it_is_put_back(cluster):
    redis = cluster.start().redis.client
    redis.config_set("appendfsync", "everysec")
    eventually(lambda: b"it has everysec" in b"".join(redis.hvals(Key.MANAGER_PROBLEMS)))
    redis.config_set("appendfsync", "always")
    eventually(lambda: not redis.exists(Key.MANAGER_PROBLEMS))
