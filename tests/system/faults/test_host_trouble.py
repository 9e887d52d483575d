"""A host that cannot start or record jobs says so, and its jobs wait."""

import shutil

import pytest

from tests.support.harm import await_exit, await_idle, await_results, journalled, outcomes
from tests.support.journals import spoil_a_page
from tests.support.waiting import eventually


def await_trouble(cluster):
    return eventually(lambda: cluster.client.host("agent1").trouble)


def submit_one_that_waits(cluster):
    run = cluster.submit({"later": {"command": cluster.witness.command()}})
    cluster.await_state(run, "later", "waiting")
    assert "later" not in cluster.witness.started
    return run


def test_a_stopped_keeper_is_trouble_for_its_agent_and_for_the_next(cluster):
    agent = cluster.start().agents["agent1"]
    (keeper := agent.keeper).suspend()
    assert "keeper does not answer" in await_trouble(cluster)
    run = submit_one_that_waits(cluster)

    agent.stop()
    agent.start()
    eventually(lambda: "keeper has not started" in cluster.client.host("agent1").trouble)
    keeper.resume()

    assert cluster.wait(run).ended_well and cluster.client.host("agent1").trouble is None


@pytest.mark.parametrize("table", ["attempts", None])
def test_an_agent_with_a_damaged_journal_starts_nothing_until_the_folder_is_moved_aside(cluster, table):
    agent = cluster.start().agents["agent1"]
    cluster.wait(cluster.submit({"before": {"command": "true"}}))
    keeper = agent.keeper
    agent.stop()
    await_exit(keeper.pid)
    spoil_a_page(agent.state_dir / "journal.sqlite", table)
    agent.start()

    assert "is damaged" in await_trouble(cluster) and "move the folder aside" in await_trouble(cluster)
    run = submit_one_that_waits(cluster)

    agent.stop()
    agent.state_dir.rename(cluster.folder / "aside")
    agent.start()
    assert cluster.wait(run).ended_well and cluster.client.host("agent1").trouble is None


@pytest.mark.parametrize(("harm", "says"), [("damage", "is damaged"), ("delete", "was deleted")])
def test_a_journal_that_is_harmed_under_a_running_job_loses_no_result_and_starts_nothing(cluster, harm, says):
    agent, witness = cluster.start().agents["agent1"], cluster.witness
    running = cluster.submit({"job": {"command": witness.command("gate", "exit 7")}, "quick": {"command": "true"}})
    witness.await_starts(1)
    await_results(agent, 1)
    eventually(lambda: journalled(agent, "CAST(process AS TEXT) LIKE '%shell%'"))
    if harm == "delete":
        shutil.rmtree(agent.state_dir)
    else:
        spoil_a_page(agent.state_dir / "journal.sqlite", "sqlite_autoindex_attempts_1")

    run = submit_one_that_waits(cluster)
    assert says in await_trouble(cluster)
    witness.open()
    assert outcomes(cluster.wait(running))["job"] == ("failed", 7)

    keeper = agent.keeper
    agent.stop()
    await_exit(keeper.pid)
    shutil.rmtree(agent.state_dir, ignore_errors=True)
    agent.start()
    assert cluster.wait(run).ended_well
    await_idle(cluster)
