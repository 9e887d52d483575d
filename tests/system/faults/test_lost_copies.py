"""Copies that were made at run time since the copy that a broker is restored from."""

import pytest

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
