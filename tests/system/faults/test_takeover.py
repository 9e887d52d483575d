"""Running jobs outlive their agent, and slots follow what really runs."""

import os
import signal

import psutil
import pytest

from tests.support.harm import (
    ONE_SLOT,
    age_heartbeat,
    await_exit,
    await_idle,
    await_results,
    await_turns,
    end_lease,
    is_running,
    journalled,
    kill_job,
    outcomes,
)
from tests.support.network import needs_root
from tests.support.waiting import eventually


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["stop", "kill -9"])
def test_the_next_agent_has_true_exit_codes_and_keeps_the_waiting_order(cluster, number):
    agent, witness = cluster.start({"agent1": {"max_running": 3}}).agents["agent1"], cluster.witness
    run = cluster.submit(
        {
            "ends_meanwhile": {"command": witness.command("meanwhile", "echo last words; exit 7")},
            "dies_meanwhile": {"command": witness.command("meanwhile", "kill -SEGV $$")},
            "ends_later": {"command": witness.command("later", "exit 3")},
            "waits": {"for_each": ["c", "a", "b"], "command": witness.command()},
        }
    )
    cluster.await_counts(run, running=3, waiting=3)
    witness.await_starts(3)
    agent.send(number)
    agent.wait()
    witness.open("meanwhile")
    await_results(agent, 2)

    agent.configure(ONE_SLOT)
    agent.start()
    cluster.await_counts(run, running=1, waiting=3, failed=2)
    await_turns(cluster, turns=1)
    assert len(witness.starts) == 3
    witness.open("later")

    assert [job.exit_code for job in cluster.wait(run).jobs] == [7, 139, 3, 0, 0, 0]
    assert witness.started[3:] == ["waits[c]", "waits[a]", "waits[b]"]
    assert cluster.client.logs(run, "ends_meanwhile") == b"last words\n"
    assert "Jobs taken over: 1." in agent.log
    await_idle(cluster)


def test_kills_and_timeouts_reach_jobs_of_earlier_agents(cluster):
    agent, witness = cluster.start().agents["agent1"], cluster.witness
    gated = witness.command("gate")
    run = cluster.submit(
        {"timed": {"command": gated, "timeout": "2s"}, "while_down": {"command": gated}, "after": {"command": gated}}
    )
    pids = {start.path: start.pid for start in witness.await_starts(3)}
    first_keeper = agent.keeper.pid
    agent.kill()

    cluster.client.kill(run, "while_down")
    await_exit(pids["timed"])
    agent.start().kill()
    agent.start()
    cluster.client.kill(run, "after")

    status = cluster.wait(run)
    assert outcomes(status) == {
        "timed": ("killed", "timeout"),
        "while_down": ("killed", "requested"),
        "after": ("killed", "requested"),
    }
    assert [job.exit_code for job in status.jobs] == [143] * 3
    assert not any(map(is_running, pids.values()))
    await_exit(first_keeper)
    await_idle(cluster)


def test_jobs_whose_keeper_died_keep_their_slots_and_can_still_be_stopped(cluster):
    agent, witness = cluster.start({"agent1": {"max_running": 3}}).agents["agent1"], cluster.witness
    jobs = {name: {"command": witness.command("gate")} for name in ("ends", "killed", "timed", "next", "last")}
    jobs["timed"]["timeout"] = "3s"
    jobs["ends"]["command"] = witness.command("gate", "head -c 500000 /dev/zero")
    run = cluster.submit(jobs)
    pids = {start.path: start.pid for start in witness.await_starts(3)}
    agent.configure(ONE_SLOT)
    keeper = agent.keeper
    agent.kill()
    keeper.kill()

    agent.start()
    cluster.client.kill(run, "killed")
    cluster.await_counts(run, running=1, waiting=2, killed=2)
    assert [path for path, pid in pids.items() if is_running(pid)] == ["ends"]
    assert len(witness.starts) == 3
    witness.open()

    assert outcomes(cluster.wait(run)) == {
        "ends": ("lost", "process_gone"),
        "killed": ("killed", "requested"),
        "timed": ("killed", "timeout"),
        "next": ("succeeded", 0),
        "last": ("succeeded", 0),
    }
    assert cluster.client.logs(run, "ends") == bytes(500_000)


def test_every_level_ends_when_manager_agent_keeper_and_job_all_die(cluster):
    agent = cluster.start({"agent1": {"classes": {"one": ONE_SLOT}}}).agents["agent1"]
    job = {"command": cluster.witness.command("gate"), "exec_agent": "!one", "retry": {"times": 3}}
    follower = {"command": cluster.witness.command(), "after": "outer", "when": "always"}
    run = cluster.submit({"outer": {"jobs": {"inner": {"jobs": {"job": job}}}}, "follower": follower})
    [start] = cluster.witness.await_starts(1)
    keeper = agent.keeper
    for process in (cluster.manager, agent, keeper):
        process.kill()
    await_exit(keeper.pid)
    kill_job(start.pid)

    end_lease(cluster)
    cluster.manager.start()
    agent.start()

    status = cluster.wait(run)
    assert outcomes(status) == {"outer/inner/job": ("lost", "process_gone"), "follower": ("skipped", None)}
    assert [status.state, *(jobnet.state for jobnet in status.jobnets)] == ["lost"] * 3
    assert cluster.wait(cluster.submit({"next": {"command": "true", "exec_agent": "!one"}})).ended_well
    assert cluster.witness.started == ["outer/inner/job"]


@needs_root
def test_after_a_reboot_a_process_that_looks_like_the_job_is_left_alone(cluster):
    """The job's own process plays the stranger that has the same pid and start time in the next boot."""
    agent, witness = cluster.start({"agent1": ONE_SLOT}).agents["agent1"], cluster.witness
    run = cluster.submit({"before": {"command": witness.command("gate")}, "after": {"command": witness.command()}})
    [stranger] = witness.await_starts(1)
    eventually(lambda: journalled(agent, "instr(process, 'shell')"))
    keeper = agent.keeper
    agent.kill()
    keeper.kill()
    cluster.client.kill(run, "before")
    age_heartbeat(cluster)

    (boot_id := cluster.folder / "boot_id").write_text("the-next-boot\n")
    mount = f'mount --bind {boot_id} /proc/sys/kernel/random/boot_id && exec "$@"'
    agent = cluster.start_agent("agent1", ONE_SLOT, prefix=["unshare", "--mount", "sh", "-c", mount, "sh"])

    assert outcomes(cluster.wait(run)) == {"before": ("lost", "process_gone"), "after": ("succeeded", 0)}
    assert is_running(stranger.pid)


def test_the_keeper_stays_through_a_shutdown_to_record_how_jobs_end(cluster):
    agent = cluster.start().agents["agent1"]
    run = cluster.submit({"job": {"command": "trap 'exit 42' TERM; " + cluster.witness.command("gate")}})
    cluster.witness.await_starts(1)
    keeper = agent.keeper
    eventually(lambda: len(keeper.children(recursive=True)) == 2)

    for process in (psutil.Process(agent.pid), keeper, *keeper.children(recursive=True)):
        process.terminate()
    assert agent.wait() == 0
    await_exit(keeper.pid)
    agent.start()

    assert outcomes(cluster.wait(run)) == {"job": ("failed", 42)}


@pytest.mark.parametrize("keeper_first", [True, False], ids=["the keeper hears first", "the jobs hear first"])
def test_jobs_that_a_clean_reboot_ends_are_lost_and_not_retried(cluster, keeper_first):
    agent, witness = cluster.start().agents["agent1"], cluster.witness
    job = {"command": witness.command("gate"), "retry": {"times": 3}}
    cleanup = {"command": witness.command(), "after": "hung_up", "when": "failed"}
    run = cluster.submit({"hung_up": job, "terminated": job, "cleanup": cleanup})
    pids = {start.path: start.pid for start in witness.await_starts(2)}
    keeper = agent.keeper
    agent.stop()

    if keeper_first:
        keeper.terminate()
    os.killpg(pids["hung_up"], signal.SIGHUP)
    os.killpg(pids["terminated"], signal.SIGTERM)
    if not keeper_first:
        eventually(lambda: not any(map(psutil.pid_exists, pids.values())))
        keeper.terminate()
    await_exit(keeper.pid)
    agent.start()

    assert outcomes(cluster.wait(run)) == dict.fromkeys(pids, ("lost", "process_gone")) | {"cleanup": ("skipped", None)}
    assert len(witness.starts) == 2


def test_a_job_that_is_signalled_while_its_agent_restarts_keeps_its_code(cluster):
    agent = cluster.start().agents["agent1"]
    run = cluster.submit({"job": {"command": cluster.witness.command("gate")}})
    [start] = cluster.witness.await_starts(1)
    agent.stop()

    os.killpg(start.pid, signal.SIGTERM)
    agent.start()

    assert outcomes(cluster.wait(run)) == {"job": ("failed", 143)}
