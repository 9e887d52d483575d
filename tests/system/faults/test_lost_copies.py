"""Copies that were made at run time since the copy that a broker is restored from."""

import pytest

from jobnet.broker.stores.runs import RunStore
from tests.support.harm import back_up, restore, resume_after_restore
from tests.support.waiting import eventually


@pytest.fixture
def run(cluster):
    """It has ended. Its source writes the items 1 and 2 at first, and then 2 and 3."""
    witness = cluster.start().witness
    source = {
        "command": 'seq -f ITEM=%g $JOBNET_ATTEMPT $((JOBNET_ATTEMPT + 1)) > "$JOBNET_OUTPUT"',
        "outputs": ["ITEM"],
    }
    each = {"after": "list", "for_each": {"output": "ITEM"}, "command": witness.command()}
    return cluster.wait(cluster.submit({"list": source, "each": each})).id


def attempts(cluster, run):
    eventually(lambda: "each[3]" in cluster.states(run))
    return {job.path: (job.state, job.attempt) for job in cluster.wait(run).jobs}


def test_a_forgotten_rerun_of_a_source_comes_back_with_the_copies_of_its_new_list(cluster, run):
    copy = back_up(cluster)
    cluster.client.rerun(run, "list")
    before = attempts(cluster, run)

    restore(cluster, copy)
    resume_after_restore(cluster)

    assert attempts(cluster, run) == before
    assert cluster.client.summary(run).counts == {"succeeded": 3}
    assert len(cluster.witness.started) == 4


def test_a_new_item_that_a_forgotten_rerun_had_not_reached_runs_after_resume(cluster, run):
    copy = back_up(cluster)
    cluster.client.pause()
    cluster.client.rerun(run, "list")
    cluster.client.hold(run, "each")
    cluster.client.resume()
    cluster.await_state(run, "list", "succeeded")

    restore(cluster, copy)
    resume_after_restore(cluster)

    assert attempts(cluster, run) == {
        "list": ("succeeded", 2),
        "each[2]": ("succeeded", 1),
        "each[3]": ("succeeded", 1),
    }
    assert len(cluster.witness.started) == 3


def test_a_source_that_was_retried_keeps_its_failed_attempt_in_the_history(cluster):
    command = 'echo ITEM=a > "$JOBNET_OUTPUT"; test "$JOBNET_ATTEMPT" = 2'
    source = {"command": command, "outputs": ["ITEM"], "retry": {"times": 1, "delay": "0s"}, "hold": True}
    each = {"after": "list", "for_each": {"output": "ITEM"}, "command": "true"}
    run = cluster.start().submit({"list": source, "each": each})
    copy = back_up(cluster)
    cluster.client.release(run, "list")
    cluster.wait(run)

    restore(cluster, copy)
    resume_after_restore(cluster)

    assert cluster.wait(run).ended_well
    [past] = eventually(lambda: list(RunStore(cluster.broker).past_attempts(run, "list")))
    assert (past.attempt, past.state, past.exit_code) == (1, "failed", 1)
