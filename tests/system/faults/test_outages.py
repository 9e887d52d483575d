"""The broker goes away, and comes back with all that it acknowledged."""

import time

from tests.support.harm import await_exit, await_idle, await_results, outcomes, start_manager, through
from tests.support.processes import BIN, Service
from tests.support.waiting import eventually


def told(service):
    """How often it has said that the broker went, and that it returned."""
    return service.log.count("Waiting for it."), service.log.count("The broker is back")


def test_jobs_run_on_through_an_outage_longer_than_the_host_timeout(cluster):
    agent, witness = cluster.start(None, "--host-timeout", "3s").agents["agent1"], cluster.witness
    run = cluster.submit(
        {
            "ends": {"command": witness.command("ends", "exit 7"), "exit_codes": {"warning": 7}},
            "goes_on": {"command": witness.command("gate")},
            "successor": {"command": witness.command(), "after": "ends"},
        }
    )
    cluster.await_counts(run, pending=1, running=2)
    services = [agent, cluster.manager, cluster.start_manager()]

    cluster.redis.kill()
    witness.open("ends")
    await_results(agent, 1)
    agent.freeze()  # So that the manager is back first, and finds a heartbeat older than the timeout.
    time.sleep(4)
    cluster.redis.start()
    eventually(lambda: told(cluster.manager)[1])
    agent.thaw()

    cluster.await_counts(run, running=1, warning=1, succeeded=1)
    ends = cluster.client.status(run).job("ends")
    assert (cluster.client.status(run).job("successor").started_at - ends.ended_at).total_seconds() >= 4
    cluster.client.kill(run, "goes_on")
    assert outcomes(cluster.wait(run))["goes_on"] == ("killed", "requested")
    assert cluster.wait(cluster.submit({"another": {"command": "true"}})).ended_well
    eventually(lambda: [told(service) for service in services] == [(1, 1)] * 3)


def test_an_acknowledged_run_outlives_the_broker_and_services_wait_for_one_that_is_loading(cluster):
    run = cluster.submit({"job": {"command": cluster.witness.command()}})
    with cluster.redis.client.pipeline(transaction=False) as writes:
        for number in range(3000):
            writes.set("ballast", number)
        writes.execute()
    cluster.redis.kill()
    services = [start_manager(cluster), cluster.start_agent("agent1", wait=False)]
    eventually(lambda: all(told(service) == (1, 0) for service in services))

    cluster.redis.command += ["--key-load-delay", "500", "--loading-process-events-interval-bytes", "1024"]
    cluster.redis.start()

    assert cluster.wait(run).ended_well
    assert cluster.redis.client.info("commandstats")["cmdstat_get"]["rejected_calls"]  # They asked while it loaded.
    assert [told(service) for service in services] == [(1, 1)] * 2


def test_results_wait_on_the_disk_and_a_kill_waits_in_the_broker(cluster, proxy):
    start_manager(cluster)
    agent, witness = cluster.start_agent("agent1", {"max_running": 2}, env=through(proxy)), cluster.witness
    run = cluster.submit(
        {
            "ends": {"command": witness.command("ends", "exit 7")},
            "killed": {"command": witness.command("gate")},
            "waiting": {"command": witness.command()},
        }
    )
    cluster.await_counts(run, running=2, waiting=1)
    pids = {start.path: start.pid for start in witness.await_starts(2)}
    proxy.cut()
    witness.open("ends")
    await_results(agent, 1)
    cluster.client.kill(run)
    keeper = agent.keeper
    agent.stop()
    agent.start(wait=False)

    proxy.mend()

    killed = ("killed", "requested")
    assert outcomes(cluster.wait(run)) == {"ends": ("failed", 7), "killed": killed, "waiting": killed}
    await_exit(pids["killed"])
    await_exit(keeper.pid)
    assert "waiting" not in witness.started
    await_idle(cluster)


def test_a_command_that_follows_a_run_waits_for_the_broker(cluster):
    cluster.start()
    run = cluster.submit_gated(1)
    follower = Service([BIN / "jobnet", "wait", run], cluster.folder / "wait.log", cluster.env)
    cluster.services.append(follower.start())
    eventually(lambda: "running" in follower.log)

    cluster.redis.kill()
    eventually(lambda: told(follower) == (1, 0))
    cluster.witness.open()
    cluster.redis.start()

    assert follower.wait() == 0
    assert told(follower) == (1, 1)
