"""A full disk on a host, and a broker that has reached its maxmemory."""

import subprocess

import pytest

from jobnet.broker.keys import RunKey
from tests.support.harm import ONE_SLOT, await_exit, await_idle, outcomes, start_manager
from tests.support.network import needs_root
from tests.support.small_disk import SmallDisk
from tests.support.waiting import eventually


@pytest.fixture
def disk(cluster):
    disk = SmallDisk(cluster.folder / "disk")
    with disk.holder:
        yield disk


def start_agent_on(disk, cluster, config=None, wait=True):
    return cluster.start_agent("agent1", config, state_dir=disk.path / "state", prefix=disk.prefix, wait=wait)


@needs_root
def test_a_full_disk_starts_nothing_unrecorded_loses_no_result_and_heals(cluster, disk):
    start_manager(cluster)
    agent, witness = start_agent_on(disk, cluster, {"max_running": 2}), cluster.witness
    run = cluster.submit(
        {
            "ends": {
                "command": witness.command("ends", "head -c 500000 /dev/zero && exit 7"),
                "exit_codes": {"warning": 7},
            },
            "killed": {"command": witness.command("gate")},
            "next": {"command": witness.command()},
        }
    )
    witness.await_starts(2)

    disk.fill()
    # Until the host has noticed, its start file still has room to record a start.
    trouble = eventually(lambda: cluster.client.host("agent1").trouble)
    witness.open("ends")
    cluster.client.kill(run, "killed")

    cluster.await_counts(run, warning=1, killed=1, waiting=1)
    assert "disk is full" in trouble and str(disk.path) in trouble
    assert "next" not in witness.started
    assert "ends#1 is losing output: No space left" in agent.log
    tail = cluster.redis.client.hget(RunKey.TAILS.of(run), f"{run}/ends#1")
    assert b"500,000 bytes could not be written" in tail
    assert "not all of the output. 500,000 bytes" in cluster.jobnet("logs", run, "ends").stderr

    disk.free()
    expected = {"ends": ("warning", 7), "killed": ("killed", "requested"), "next": ("succeeded", 0)}
    assert outcomes(cluster.wait(run)) == expected
    assert cluster.client.host("agent1").trouble is None
    eventually(lambda: "can start jobs again" in agent.log)
    assert agent.log.count("This host's jobs wait") == 1
    await_idle(cluster)


@needs_root
def test_a_job_that_was_granted_as_the_disk_filled_gives_its_slot_back_and_waits(cluster, disk):
    start_manager(cluster)
    agent = start_agent_on(disk, cluster)
    (keeper := agent.keeper).suspend()
    disk.fill()
    run = cluster.submit({"job": {"command": cluster.witness.command()}})
    cluster.await_state(run, "job", "running")
    keeper.resume()

    cluster.await_state(run, "job", "waiting")
    assert (cluster.client.host("agent1").running, cluster.witness.started) == (0, [])
    disk.free()
    assert cluster.wait(run).ended_well and cluster.witness.started == ["job"]


@needs_root
@pytest.mark.parametrize("floods", [1, 12])
def test_floods_of_output_leave_room_for_the_journal_and_for_other_jobs(cluster, floods):
    start_manager(cluster)
    disk = SmallDisk(cluster.folder / "disk", megabytes=32)
    with disk.holder:
        start_agent_on(disk, cluster, {"max_running": floods + 8})
        flood = f"echo first; yes | head -c 40000000; {cluster.witness.command()}; exec nice yes"
        flooding = cluster.submit({"flood": {"for_each": f"1..{floods}", "command": flood}})
        cluster.witness.await_starts(floods)

        run = cluster.submit({"short": {"for_each": "1..200", "command": "echo $JOBNET_ITEM"}})

        assert cluster.wait(run).counts == {"succeeded": 200}
        cluster.client.kill(flooding)
        assert cluster.wait(flooding).counts == {"killed": floods}
        assert cluster.jobnet("logs", run, "short[200]").stdout == "200\n"
        assert cluster.client.host("agent1").trouble is None
        shown = cluster.jobnet("logs", flooding, "flood[1]")
        assert shown.stdout.startswith("first\ny\n") and shown.stdout.endswith("y\ny\n")
        assert len(shown.stdout) < 8 * 2**20 + 100 and "not all of the output" in shown.stderr


@needs_root
def test_a_state_folder_that_is_read_only_is_trouble_until_it_can_be_written(cluster, disk):
    start_manager(cluster)
    agent = start_agent_on(disk, cluster)
    keeper = agent.keeper
    agent.stop()
    await_exit(keeper.pid)
    disk.remount("ro")
    agent.start()
    run = cluster.submit({"job": {"command": cluster.witness.command()}})

    cluster.await_state(run, "job", "waiting")
    assert "Read-only file system" in cluster.client.host("agent1").trouble
    disk.remount("rw")
    assert cluster.wait(run).ended_well


@needs_root
def test_a_result_outlives_an_agents_restart_on_a_full_disk(cluster, disk):
    start_manager(cluster)
    agent = start_agent_on(disk, cluster)
    run = cluster.submit({"job": {"command": cluster.witness.command("gate", "exit 7")}})
    [start] = cluster.witness.await_starts(1)
    disk.fill()
    agent.kill()
    cluster.witness.open()
    await_exit(start.pid)

    agent.start()
    disk.free()

    assert outcomes(cluster.wait(run)) == {"job": ("failed", 7)}


@needs_root
def test_a_job_that_a_full_disk_held_back_is_started_once_by_the_next_agent(cluster, disk):
    """Its keeper could not record the start, and its agent died before hearing of that."""
    start_manager(cluster)
    agent = start_agent_on(disk, cluster)
    (keeper := agent.keeper).suspend()
    disk.fill()
    run = cluster.submit({"job": {"command": cluster.witness.command("gate", "exit 7")}})
    eventually(lambda: "job#1 starts" in agent.log)
    agent.kill()
    keeper.resume()
    eventually(lambda: "FLOCK" not in subprocess.getoutput(f"cat /proc/{keeper.pid}/fdinfo/*"))
    keeper.suspend()

    disk.free()
    agent.start()
    cluster.witness.await_starts(1)
    keeper.resume()
    await_exit(keeper.pid)
    agent.kill()
    cluster.witness.open()
    agent.start()

    assert outcomes(cluster.wait(run)) == {"job": ("failed", 7)}


@needs_root
def test_an_agent_that_cannot_begin_on_a_full_disk_says_so_and_can_later(cluster, disk):
    disk.fill()
    agent = start_agent_on(disk, cluster, wait=False)
    assert agent.wait() == 2
    assert f"Cannot use the state folder {agent.state_dir}" in agent.log and "No space left" in agent.log

    disk.free()
    agent.start()


def set_full(cluster, is_full):
    cluster.redis.client.config_set("maxmemory", int(is_full))


def test_a_full_broker_refuses_new_runs_loses_no_old_one_and_heals(cluster):
    agent, witness = cluster.start({"agent1": ONE_SLOT}).agents["agent1"], cluster.witness
    jobs = {
        "first": {"command": witness.command("gate")},
        "waiting": {"command": witness.command()},
        "successor": {"command": witness.command(), "after": "first"},
    }
    run = cluster.submit(jobs)
    cluster.await_counts(run, pending=1, running=1, waiting=1)

    set_full(cluster, True)
    refused = cluster.jobnet("submit", cluster.write({"jobs": jobs}))
    witness.open()
    cluster.await_counts(run, succeeded=3)
    agent.kill()
    agent.start()
    cluster.manager.stop()
    cluster.manager.start()

    assert (refused.returncode, refused.stdout) == (3, "") and "is full" in refused.stderr
    eventually(lambda: cluster.client.manager() and cluster.client.host("agent1").online)
    set_full(cluster, False)
    assert cluster.wait(run).ended_well
    assert [summary.id for summary in cluster.client.runs()] == [run]
    assert cluster.wait(cluster.submit({"later": {"command": "true"}})).ended_well


def test_a_run_can_be_killed_and_expire_while_the_broker_is_full(cluster):
    cluster.start(None, "--keep", "1s")
    run = cluster.submit_gated(1)
    [start] = cluster.witness.await_starts(1)
    set_full(cluster, True)

    cluster.client.kill(run)

    await_exit(start.pid)
    eventually(lambda: not cluster.client.runs())
    set_full(cluster, False)
