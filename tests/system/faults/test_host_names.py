"""One agent serves a host's name at a time."""

import shutil

from tests.support.harm import ONE_SLOT, age_heartbeat, await_idle, await_time, outcomes, start_manager, through
from tests.support.waiting import eventually


def test_a_second_agent_waits_for_the_name_and_then_exits_naming_the_holder(cluster):
    holder = cluster.start().agents["agent1"]
    shutil.copytree(holder.state_dir, copy := cluster.folder / "copy")
    folders = [cluster.folder / "new", copy, holder.state_dir]
    rivals = [cluster.start_agent("agent1", state_dir=folder, wait=False) for folder in folders]
    eventually(lambda: all("Waiting up to 30 s" in rival.log for rival in rivals[:2]))

    run = cluster.submit({"job": {"for_each": "1..5", "command": cluster.witness.command()}})

    assert cluster.wait(run).ended_well
    for rival in rivals:
        assert rival.wait() == 4
        assert f"Host agent1 is served by process {holder.pid} " in rival.log
    assert holder.log.count("Serving host") == 1 and holder.log.count(" starts") == 5
    assert holder.is_alive


def test_the_name_is_free_at_once_for_the_same_folder_or_after_a_stop(cluster):
    agent = cluster.start_agent("agent1")
    agent.kill()
    agent.start().stop()

    successor = cluster.start_agent("agent1", state_dir=cluster.folder / "new")

    assert "Waiting up to" not in agent.log + successor.log


def test_an_agent_with_a_new_folder_starts_no_slot_holder_and_the_one_it_replaced_exits(cluster, proxy):
    start_manager(cluster)
    old, witness = cluster.start_agent("agent1", {"max_running": 2}, env=through(proxy)), cluster.witness
    running = cluster.submit({"running": {"command": witness.command("gate")}})
    witness.await_starts(1)
    grant = proxy.hold_reply("admit")
    run = cluster.submit({"granted": {"command": witness.command()}, "waiting": {"command": witness.command()}})
    grant.wait()
    old.freeze()
    grant.release()
    await_time(cluster, 3.5)
    age_heartbeat(cluster)

    new = cluster.start_agent("agent1", ONE_SLOT, state_dir=cluster.folder / "new")

    assert outcomes(cluster.wait(running)) == {"running": ("lost", "process_gone")}
    assert outcomes(cluster.wait(run)) == {"granted": ("lost", "process_gone"), "waiting": ("succeeded", 0)}
    old.thaw()
    assert old.wait() == 4
    assert f"now served by process {new.pid} " in old.log
    assert witness.started == ["running", "waiting"]
    await_idle(cluster)


def test_a_state_folder_serves_only_the_host_that_made_it(cluster):
    owner = cluster.start_agent("agent1")
    owner.stop()

    other = cluster.start_agent("agent2", state_dir=owner.state_dir, wait=False)

    assert other.wait() == 2
    assert "belongs to host agent1" in other.log
