"""A full disk on a host, and a broker that has reached its maxmemory."""

import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from jobnet.broker.keys import RunKey
from tests.support.harm import ONE_SLOT, await_exit, await_idle, outcomes, start_manager
from tests.support.network import needs_root
from tests.support.waiting import eventually


class SmallDisk:
    """A tmpfs in a mount namespace of its own, which goes when the tests do."""

    def __init__(self, mount_point):
        mount_point.mkdir()
        hold = f"mount -t tmpfs -o size=2m tmpfs {mount_point} && echo mounted && exec cat"
        self.holder = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.holder.stdout.readline() == b"mounted\n"
        self.path, self.prefix = mount_point, ["nsenter", f"--mount=/proc/{self.holder.pid}/ns/mnt"]
        self._ballast = Path(f"/proc/{self.holder.pid}/root{mount_point}/ballast")

    def fill(self):
        with suppress(OSError):
            self._ballast.write_bytes(bytes(4 * 1024 * 1024))

    def free(self):
        self._ballast.unlink()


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
    witness.open("ends")
    cluster.await_state(run, "next", "failed_to_start")
    cluster.client.kill(run, "killed")

    status = cluster.wait(run)
    refused = ("failed_to_start", "spawn_error")
    assert outcomes(status) == {"ends": ("warning", 7), "killed": ("killed", "requested"), "next": refused}
    assert "disk is full" in status.job("next").message and str(disk.path) in status.job("next").message
    assert "next" not in witness.started
    assert "ends#1 is losing output: No space left" in agent.log
    tail = cluster.redis.client.hget(RunKey.TAILS.of(run), f"{run}/ends#1")
    assert b"500,000 bytes could not be written" in tail
    assert "not all of the output. 500,000 bytes" in cluster.jobnet("logs", run, "ends").stderr

    disk.free()
    witness.open()
    cluster.client.rerun(run)
    assert cluster.wait(run).ended_well
    eventually(lambda: "can be written again" in agent.log)
    assert agent.log.count("Cannot write the journal") == 1
    await_idle(cluster)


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
def test_a_job_that_a_full_disk_refused_is_not_also_started_by_the_next_agent(cluster, disk):
    """The refusal is only in the memory of a keeper whose agent died before hearing of it."""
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
    eventually(lambda: "waiting" in witness.ended and "is full" in cluster.manager.log)
    agent.kill()
    agent.start()
    cluster.manager.stop()
    cluster.manager.start()
    eventually(lambda: cluster.manager.log.count("is full") == 2)

    assert (refused.returncode, refused.stdout) == (3, "") and "is full. Raise its maxmemory" in refused.stderr
    assert cluster.client.manager() and cluster.client.host("agent1").online
    assert cluster.client.kill(run, "first").startswith("Recorded. The broker at")
    set_full(cluster, False)
    assert cluster.wait(run).ended_well
    assert [summary.id for summary in cluster.client.runs()] == [run]
    eventually(lambda: "kill by" in cluster.manager.log)
    eventually(lambda: cluster.manager.log.count("The broker is back") == 1)


def test_a_run_can_be_killed_and_expire_while_the_broker_is_full(cluster):
    cluster.start(None, "--keep", "1s")
    run = cluster.submit_gated(1)
    [start] = cluster.witness.await_starts(1)
    set_full(cluster, True)

    cluster.client.kill(run)

    await_exit(start.pid)
    eventually(lambda: not cluster.client.runs())
    set_full(cluster, False)
