"""The broker comes back from an older copy, which has forgotten some of what was done."""

import signal

from jobnet.broker.keys import Key
from tests.support.harm import (
    ONE_SLOT,
    Tripwire,
    await_idle,
    await_results,
    await_turns,
    back_up,
    is_running,
    outcomes,
    restore,
    resume_after_restore,
    start_manager,
    through,
)
from tests.support.waiting import eventually

DUMP_ALL = """
local copy = {}
for i, key in ipairs(redis.call('KEYS', '*')) do copy[i] = {key, redis.call('DUMP', key)} end
return copy
"""


def test_a_copy_from_any_point_of_a_run_starts_nothing_again(cluster, proxy):
    witness = cluster.witness
    run = cluster.submit(
        {
            "first": {"command": witness.command("first", 'echo N=5 > "$JOBNET_OUTPUT"'), "outputs": ["N"]},
            "queued": {"command": witness.command(then="exit $((4 - JOBNET_ATTEMPT))"), "retry": {"times": 1}},
            "last": {"command": witness.command("last", "exit $N"), "after": ["first", "queued"], "when": "always"},
        }
    )
    copies = {"submitted": back_up(cluster)}
    start_manager(cluster)
    cluster.await_state(run, "first", "sent")
    copies["sent"] = back_up(cluster)
    admission = proxy.hold_reply("admit")
    cluster.start_agent("agent1", ONE_SLOT, wait=False, env=through(proxy))
    admission.wait()
    copies["admitted"] = back_up(cluster)
    admission.release()
    witness.open("first")
    cluster.await_state(run, "last", "running")
    copies["last is running"] = back_up(cluster)
    witness.open("last")
    expected = {"first": ("succeeded", 0), "queued": ("failed", 2), "last": ("failed", 5)}
    assert outcomes(cluster.wait(run)) == expected

    for point, copy in copies.items():
        restore(cluster, copy)
        resume_after_restore(cluster)
        assert outcomes(cluster.wait(run)) == expected, point
        assert witness.started == ["first", "queued", "queued", "last"], point
        await_idle(cluster)


def test_a_running_job_keeps_its_slot_in_a_copy_that_never_heard_of_it(cluster):
    cluster.start({"agent1": {"classes": {"one": ONE_SLOT}}})
    copy = back_up(cluster)
    cluster.submit_gated(1, "!one", gate="forgotten")
    cluster.witness.await_starts(1)

    restore(cluster, copy)
    resume_after_restore(cluster)
    run = cluster.submit({"next": {"command": cluster.witness.command(), "exec_agent": "!one"}})

    cluster.await_state(run, "next", "waiting")
    cluster.witness.open()
    assert cluster.wait(run).ended_well
    assert cluster.witness.peak() == 1
    await_idle(cluster)


def test_a_restore_that_breaks_no_connection_does_not_go_unnoticed(cluster):
    """As behind a proxy. The copy has the tokens of the manager and the agent that are up."""
    witness, redis = cluster.start({"agent1": ONE_SLOT}).witness, cluster.redis.client
    run = cluster.submit(
        {"first": {"command": witness.command("first")}, "second": {"command": witness.command("second")}}
    )
    cluster.await_counts(run, running=1, waiting=1)
    copy = redis.eval(DUMP_ALL, 0)
    witness.open("first")
    cluster.await_counts(run, running=1, succeeded=1)

    with redis.pipeline() as atomic:
        atomic.flushdb()
        for key, value in copy:
            atomic.restore(key, 0, value)
        atomic.execute()

    cluster.await_counts(run, running=1, succeeded=1)
    eventually(lambda: cluster.client.health().paused)
    cluster.client.resume()
    witness.open("second")
    assert cluster.wait(run).ended_well
    await_idle(cluster)


def test_jobs_that_were_refused_or_killed_unstarted_stay_unstarted(cluster):
    agent = cluster.start_agent("agent1", {"max_running": 1, "max_waiting": 1})
    run = cluster.submit_gated(3)
    copy = back_up(cluster)
    start_manager(cluster)
    cluster.await_counts(run, running=1, waiting=1, failed_to_start=1)
    cluster.client.kill(run, "job[2]")
    cluster.witness.open()
    before = outcomes(cluster.wait(run))
    await_results(agent, 3)

    restore(cluster, copy)
    resume_after_restore(cluster)

    assert outcomes(cluster.wait(run)) == before
    assert cluster.witness.started == ["job[1]"]


def test_a_kill_reaches_a_job_that_the_copy_takes_for_unstarted(cluster, proxy):
    start_manager(cluster)
    run = cluster.submit_gated(1)
    cluster.await_state(run, "job[1]", "sent")
    copy = back_up(cluster)
    cluster.start_agent("agent1", env=through(proxy))
    [start] = cluster.witness.await_starts(1)
    proxy.cut()

    restore(cluster, copy)
    eventually(cluster.client.manager)
    cluster.client.kill(run)
    assert cluster.wait(run).state == "killed"
    proxy.mend()

    eventually(lambda: not is_running(start.pid))
    eventually(lambda: cluster.client.status(run).job("job[1]").exit_code == 143)
    await_idle(cluster)


def test_a_manager_frozen_through_a_restore_does_not_store_half_a_run(cluster):
    """It has read a run that the copy lacks, and has committed nothing since the copy was made."""
    wire = Tripwire(cluster, "before", "jobnet.broker.manager.runs.store_changes", number=signal.SIGSTOP)
    manager = start_manager(cluster, env=wire.env)
    cluster.start_agent("agent1")
    eventually(lambda: cluster.redis.client.exists(Key.SETTINGS))
    copy = back_up(cluster)
    cluster.submit({"forgotten": {"command": "true"}})
    wire.wait()
    await_turns(cluster)  # So that the host, at least, sees a loss.

    restore(cluster, copy)
    manager.thaw()
    resume_after_restore(cluster)

    run = cluster.submit({"job": {"command": "true"}})
    assert cluster.wait(run).ended_well
    assert [summary.id for summary in cluster.client.runs()] == [run]
    assert cluster.redis.client.hkeys(Key.RUNS) == [run.encode()]
