"""Giving up on a host, and what happens when it returns."""

from datetime import timedelta

from jobnet.model.times import instant
from tests.support.harm import (
    ONE_SLOT,
    await_exit,
    await_idle,
    await_time,
    await_turns,
    is_running,
    outcomes,
    start_manager,
    through,
)
from tests.support.network import Network, needs_root
from tests.support.waiting import eventually

TIMEOUT_S = 3
TIMEOUT = ("--host-timeout", f"{TIMEOUT_S}s")
GIVEN_UP, LOST = ("failed_to_start", "host_unreachable"), ("lost", "host_unreachable")


@needs_root
def test_a_host_that_is_cut_off_is_given_up_on_and_repeats_nothing_when_it_returns(make_cluster):
    cluster = make_cluster(password="secret")
    witness = cluster.witness
    with Network() as network:
        url, machine = network.move_broker(cluster.redis), network.add_machine()
        agent = cluster.start_agent("agent1", {"max_running": 3}, prefix=machine.prefix, env={"JOBNET_BROKER": url})
        start_manager(cluster, *TIMEOUT)
        run = cluster.submit(
            {
                "ends": {"command": witness.command("ends"), "retry": {"times": 1}},
                "killed": {"command": witness.command("gate")},
                "goes_on": {"command": witness.command("gate", "exit 7")},
                "waiting": {"command": witness.command()},
                "sent": {"command": witness.command(), "hold": True},
                "successor": {"command": witness.command(), "after": "ends"},
                "tidy": {"command": witness.command(), "after": "ends", "when": "always"},
            }
        )
        cluster.await_counts(run, pending=3, running=3, waiting=1)
        pids = {start.path: start.pid for start in witness.await_starts(3)}

        machine.cut_off()
        cluster.client.release(run, "sent")
        witness.open("ends")
        given_up = cluster.wait(run)
        cluster.client.kill(run, "killed")

        unstarted = {"waiting": GIVEN_UP, "sent": GIVEN_UP, "successor": ("skipped", None), "tidy": ("skipped", None)}
        assert outcomes(given_up) == {"ends": LOST, "killed": LOST, "goes_on": LOST} | unstarted
        assert cluster.client.host("agent1").running == 3
        eventually(lambda: "Waiting for it" in agent.log)
        assert is_running(pids["killed"])

        machine.heal()
        await_exit(pids["killed"])
        eventually(lambda: cluster.client.host("agent1").running == 1)
        witness.open("gate")
        await_idle(cluster)

        status = cluster.client.status(run)
        late = {"ends": ("succeeded", 0), "killed": ("killed", "requested"), "goes_on": ("failed", 7)}
        assert outcomes(status) == late | unstarted
        assert status.state == "lost" and "came late" in status.job("ends").message
        assert sorted(witness.started) == sorted(late)
        assert (agent.log.count("Waiting for it"), agent.log.count("The broker is back")) == (1, 1)


def test_a_late_result_shows_on_its_own_attempt_and_a_lost_job_keeps_its_slot(cluster, proxy):
    witness = cluster.witness
    cluster.start_agent("agent1", ONE_SLOT, env=through(proxy))
    start_manager(cluster, *TIMEOUT)
    run = cluster.submit({"job": {"command": witness.command("gate", "exit $((14 - 7 * JOBNET_ATTEMPT))")}})
    witness.await_starts(1)
    proxy.cut()
    assert outcomes(cluster.wait(run)) == {"job": LOST}

    proxy.mend()
    cluster.client.rerun(run, ["job"], force=True)
    cluster.await_state(run, "job", "waiting")
    witness.open()

    assert outcomes(cluster.wait(run)) == {"job": ("succeeded", 0)}
    attempts = [entry for entry in cluster.client.history(run) if hasattr(entry, "attempt")]
    assert {(entry.attempt, entry.exit_code) for entry in attempts if entry.state != "lost"} == {(1, 7), (2, 0)}
    assert witness.peak() == 1


def test_a_late_success_in_a_live_run_counts_as_lost_until_a_rerun(cluster, proxy):
    witness = cluster.witness
    cluster.start_agent("agent1", env=through(proxy))
    start_manager(cluster, *TIMEOUT)
    run = cluster.submit(
        {
            "late": {"command": witness.command("gate")},
            "held": {"command": witness.command(), "hold": True},
            "both": {"command": witness.command(), "after": ["late", "held"]},
        }
    )
    witness.await_starts(1)
    proxy.cut()
    cluster.await_state(run, "late", "lost")
    witness.open()
    proxy.mend()
    cluster.await_state(run, "late", "succeeded")

    cluster.client.release(run, "held")

    assert cluster.wait(run).state == "lost"
    assert witness.started == ["late", "held"]
    cluster.client.rerun(run)
    assert cluster.wait(run).ended_well
    assert witness.started == ["late", "held", "both"]


def test_a_slot_that_was_granted_and_then_given_up_on_is_never_used(cluster, proxy):
    grant = proxy.hold_reply("admit")
    agent = cluster.start_agent("agent1", env=through(proxy))
    start_manager(cluster, *TIMEOUT)
    run = cluster.submit_gated(1)
    grant.wait()
    agent.freeze()
    grant.release()
    assert outcomes(cluster.wait(run)) == {"job[1]": LOST}

    agent.thaw()

    await_idle(cluster)
    assert outcomes(cluster.client.status(run)) == {"job[1]": GIVEN_UP}
    assert not cluster.witness.starts


def test_a_host_that_speaks_up_at_the_last_moment_is_not_given_up_on(cluster, proxy):
    verdict = proxy.hold_request("commit", "give_up")
    agent = cluster.start_agent("agent1", ONE_SLOT)
    start_manager(cluster, *TIMEOUT, env=through(proxy))
    run = cluster.submit_gated(2)
    cluster.await_counts(run, running=1, waiting=1)
    agent.freeze()
    verdict.wait()

    agent.thaw()
    await_turns(cluster)
    verdict.release()

    cluster.witness.open()
    assert cluster.wait(run).ended_well


def test_each_job_for_an_absent_host_gets_the_full_time_and_a_new_leader_counts_anew(cluster):
    def waited(run, since):
        [job] = cluster.wait(run).jobs
        assert (job.state, job.reason) == GIVEN_UP and "agent1 was silent for 3s" in job.message
        return job.ended_at - since

    manager = start_manager(cluster, *TIMEOUT)
    early = cluster.submit_gated(1)
    cluster.await_state(early, "job[1]", "sent")
    manager.stop()
    await_time(cluster, TIMEOUT_S / 2)
    restarted = instant(cluster.broker.time())
    manager.start()
    assert waited(early, restarted) >= timedelta(seconds=TIMEOUT_S)

    late = cluster.submit_gated(1)
    assert waited(late, cluster.client.summary(late).submitted_at) >= timedelta(seconds=TIMEOUT_S - 0.1)


def test_jobs_that_last_far_longer_than_every_timeout_start_once(cluster):
    cluster.start({"agent1": ONE_SLOT}, *TIMEOUT, "--keep", "2s")
    run = cluster.submit_gated(2)
    cluster.await_counts(run, running=1, waiting=1)

    await_time(cluster, 5 * TIMEOUT_S)

    assert cluster.states(run) == {"job[1]": "running", "job[2]": "waiting"}
    cluster.witness.open()
    assert cluster.wait(run).ended_well
    assert cluster.witness.started == ["job[1]", "job[2]"]
