"""A purge makes room at once, and nothing starts again or runs unseen because of it."""

import pytest

from jobnet.broker.keys import Key, RunKey
from jobnet.errors import BrokerFull, InputError, NoManager, NotFound
from tests.support.harm import await_idle
from tests.support.waiting import eventually

JOB = {"job": {"command": "true"}}


def purge(cluster, *runs, older_than_ms=None):
    return cluster.client.operations.purges.purge(runs, older_than_ms)


def kept(cluster):
    return {summary.id for summary in cluster.client.runs()}


def test_a_purge_works_on_a_full_broker_and_leaves_live_and_recent_runs(cluster):
    cluster.start()
    ended, live = cluster.wait(cluster.submit(JOB)).id, cluster.submit_gated(1)
    cluster.redis.client.config_set("maxmemory", 1)
    with pytest.raises(BrokerFull):
        cluster.submit(JOB)

    with pytest.raises(InputError, match="Name the runs"):
        purge(cluster)
    with pytest.raises(InputError, match=f"Nothing was purged. {live} .* has not ended"):
        purge(cluster, ended, live)
    assert "nothing was purged" in purge(cluster, older_than_ms=3_600_000)
    assert purge(cluster, ended, older_than_ms=3_600_000) == f"Purged 0 runs. Kept {ended}: ended too recently."
    assert kept(cluster) == {ended, live}

    assert purge(cluster, older_than_ms=0) == "Purged 1 run."

    assert kept(cluster) == {live} and not cluster.redis.client.keys(f"*:{ended}:*")
    with pytest.raises(NotFound, match=r"was purged\. It had ended succeeded"):
        cluster.client.status(ended)
    cluster.redis.client.config_set("maxmemory", 0)


def test_a_purged_run_still_holds_its_key_and_satisfies_waits_until_its_keep_ends(cluster):
    cluster.start()
    file = cluster.write({"name": "close", "jobs": {"job": {"command": cluster.witness.command()}}})
    run = cluster.wait(cluster.client.submit(file, key="once")).id

    purge(cluster, run)

    assert cluster.client.submit(file, key="once") == run
    assert cluster.wait(cluster.submit({"wait": {"wait_for": {"jobnet": "close"}}})).ended_well
    assert cluster.witness.started == ["job"]

    cluster.manager.stop()
    with pytest.raises(NoManager):
        purge(cluster, older_than_ms=0)
    cluster.start_manager("--keep", "1s")
    eventually(lambda: not cluster.redis.client.exists(Key.RUNS_EXPIRING))
    assert not cluster.redis.client.exists(Key.RUNS_PURGED, Key.RUNS_BY_KEY)
    assert cluster.client.submit(file, key="once") != run


def test_a_run_whose_lost_job_may_still_run_is_purged_only_once_that_is_settled(cluster):
    cluster.start(None, "--host-timeout", "2s")
    run = cluster.submit_gated(1)
    cluster.witness.await_starts(1)
    cluster.agents["agent1"].kill()
    assert cluster.wait(run).state == "lost"

    with pytest.raises(InputError, match="lost job that may still be running"):
        purge(cluster, run)
    assert purge(cluster, older_than_ms=0).startswith(f"Purged 0 runs. Kept {run}")

    cluster.client.mark(run, "job[1]", "failed", "It is gone.")
    assert purge(cluster, run) == "Purged 1 run."


def test_a_run_that_is_set_aside_is_purged_only_once_its_jobs_are_gone(cluster):
    cluster.start()
    run = cluster.submit_gated(1)
    cluster.witness.await_starts(1)
    cluster.manager.stop()
    cluster.redis.client.hset(RunKey.PLAN.of(run), 0, "damaged")
    cluster.start_manager()
    eventually(lambda: cluster.redis.client.sismember(Key.RUNS_SET_ASIDE, run))

    with pytest.raises(InputError, match="still has jobs on agent1"):
        purge(cluster, run)
    cluster.witness.open()
    await_idle(cluster)

    assert purge(cluster, run) == "Purged 1 run."
    assert not cluster.redis.client.exists(Key.RUNS_SET_ASIDE, Key.RUNS_OPEN)


def test_a_key_that_a_jobnet_of_another_name_holds_exits_2_and_names_both(cluster):
    cluster.start()
    first, second = (cluster.write({"name": name, "jobs": JOB}) for name in ("backup", "payroll"))
    run = cluster.wait(cluster.client.submit(first, key="march")).id

    for _ in ("kept", "purged"):
        done = cluster.jobnet("submit", second, "--key", "march", "--wait")
        assert (done.returncode, done.stdout) == (2, "")
        assert all(word in done.stderr for word in ("backup", "payroll", "march", run))
        purge(cluster, older_than_ms=0)
