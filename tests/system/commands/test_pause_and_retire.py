"""What `pause` and `retire` do to a cluster."""

import pytest

from jobnet import InputError
from jobnet.broker.keys import Key, host_prefix
from jobnet.client.schedules import Schedules
from tests.support.harm import ONE_SLOT, await_time, await_turns, outcomes
from tests.support.logins import login
from tests.support.waiting import eventually


def test_a_pause_starts_nothing_but_records_results_and_kills_and_outlasts_the_manager(cluster):
    client, witness = cluster.start({"agent1": ONE_SLOT}).client, cluster.witness
    run = cluster.submit(
        {
            "running": {"command": witness.command("gate")},
            "waiting": {"command": witness.command()},
            "killed": {"command": witness.command()},
            "successor": {"command": witness.command(), "after": "running"},
        }
    )
    cluster.await_counts(run, running=1, waiting=2, pending=1)

    client.operations.cluster.pause()
    often = {"cron": "* * * * * *", "timezone": "UTC"}
    Schedules(client).add(cluster.write({"jobs": {"job": {"command": "true"}}, "schedule": often}, "often"))
    witness.open()
    client.kill(run, "killed")
    cluster.await_counts(run, succeeded=1, waiting=1, killed=1, pending=1)
    cluster.manager.stop()
    cluster.manager.start()
    eventually(client.manager)
    await_time(cluster, 2)
    await_turns(cluster)
    assert (witness.started, client.runs(name="often")) == (["running"], [])

    assert "goes on" in client.operations.cluster.resume()
    cluster.wait(run)
    assert witness.started == ["running", "waiting", "successor"]
    assert eventually(lambda: Schedules(client).get("often").misses)[-1].reason == "cluster_paused"
    eventually(lambda: client.runs(name="often"))


def test_retiring_a_host_ends_its_jobs_frees_their_successors_and_leaves_nothing(make_cluster):
    cluster = make_cluster(tcp=True, password="secret").start()
    client, witness, redis = cluster.client, cluster.witness, cluster.redis.client
    agent = cluster.start_agent("old", ONE_SLOT, env={"JOBNET_BROKER": login(cluster, "old")})
    job = {"for_each": "1..2", "exec_agent": "old", "command": witness.command("gate")}
    run, queued = (cluster.submit({"job": own}, overlap="queue") for own in (job, {"command": "true"}))
    cluster.await_counts(run, running=1, waiting=1)
    with pytest.raises(InputError, match="old is online"):
        client.operations.hosts.retire("old")
    client.drain("old")
    agent.stop()

    assert client.operations.hosts.retire("old") == "old is retired. Its login is removed."

    ends = {"job[1]": ("lost", "host_unreachable"), "job[2]": ("failed_to_start", "host_unreachable")}
    assert outcomes(cluster.wait(run)) == ends
    assert cluster.wait(queued).ended_well
    assert [host.host for host in client.hosts()] == ["agent1"]
    assert (redis.keys(f"{host_prefix('old')}*"), redis.acl_users()) == ([], ["default"])


def test_a_retirement_is_called_off_if_the_agent_comes_back_first(cluster):
    agent = cluster.start_agent("agent1")
    agent.stop()
    assert cluster.client.operations.hosts.retire("agent1").startswith("Recorded")
    agent.start()

    cluster.start_manager("--host", "agent1")

    eventually(lambda: not cluster.redis.client.exists(Key.HOSTS_RETIRING))
    assert cluster.wait(cluster.submit({"job": {"command": "true"}})).ended_well
    assert "retired" not in cluster.services[-1].log
