"""What was done since the copy that a broker is restored from: the cluster pauses, and tells the truth of it."""

from contextlib import closing

import pytest

from jobnet.broker.keys import Key
from jobnet.broker.stores.breaks import read_breaks
from jobnet.client.schedules import Schedules
from jobnet.errors import InputError
from tests.support.endpoints import Webhook
from tests.support.harm import (
    ONE_SLOT,
    await_hosts_heard,
    await_idle,
    await_results,
    await_turns,
    back_up,
    empty,
    is_running,
    outcomes,
    restore,
    resume_after_restore,
    start_manager,
)
from tests.support.logins import ADMIN_PASSWORD, login
from tests.support.sentinel import Trio
from tests.support.waiting import eventually
from tests.support.web_server import Web


@pytest.fixture
def webhook():
    with closing(Webhook()) as hook:
        yield hook


def problems(cluster):
    return {problem.id: problem.message for problem in cluster.client.health().problems}


def deploy(cluster, jobs, **root):
    assert cluster.jobnet("schedule", "add", cluster.write({"jobs": jobs, **root}, "nightly")).returncode == 0


def run_deployed(cluster):
    return Schedules(cluster.client).run("nightly")


def test_an_ordinary_restart_pauses_nothing(cluster):
    cluster.start({"agent1": ONE_SLOT})
    run = cluster.submit_gated(2)
    cluster.witness.await_starts(1)

    cluster.redis.kill()
    cluster.redis.start()
    await_hosts_heard(cluster)
    cluster.witness.open()

    assert cluster.wait(run).ended_well
    assert not problems(cluster)


def test_a_job_that_ran_on_a_host_that_is_away_is_lost_and_neither_retried_nor_replaced(cluster):
    witness = cluster.start({"agent1": {}, "away": {}}, "--host-timeout", "1s").witness
    retry = {"times": 1, "on": ["failed_to_start"]}
    cluster.client.drain("away")
    run = cluster.submit(
        {
            "pay": {"exec_agent": "away", "command": witness.command(), "retry": retry},
            "never": {"exec_agent": "away", "command": witness.command(), "hold": True},
            "fallback": {"after": "pay", "when": "failed", "command": witness.command()},
        }
    )
    cluster.await_state(run, "pay", "waiting")
    copy = back_up(cluster)
    cluster.client.undrain("away")
    cluster.await_state(run, "pay", "succeeded")
    cluster.agents["away"].stop()

    restore(cluster, copy)
    await_hosts_heard(cluster)
    cluster.client.undrain("away")
    assert "Not heard since the restore: away" in cluster.client.resume()
    cluster.client.release(run, "never")

    assert cluster.wait(run).state == "lost"
    assert cluster.states(run) == {"pay": "lost", "never": "lost", "fallback": "skipped"}
    assert "To go on from here" not in cluster.jobnet("why", run).stdout
    cluster.agents["away"].start()
    cluster.await_state(run, "pay", "succeeded")
    cluster.await_state(run, "never", "failed_to_start")
    assert witness.started == ["pay"]
    assert not cluster.client.health().paused


def test_a_rerun_really_runs(cluster):
    witness = cluster.start().witness
    run = cluster.submit({"a": {"command": witness.command()}, "b": {"after": "a", "command": witness.command()}})
    cluster.wait(run)
    copy = back_up(cluster)
    cluster.client.rerun(run, all=True)
    cluster.wait(run)

    restore(cluster, copy)
    resume_after_restore(cluster)
    assert cluster.wait(run).job("b").attempt == 2
    cluster.client.rerun(run, all=True)

    assert cluster.wait(run).ended_well
    assert [f"{start.path}{start.attempt}" for start in witness.starts] == ["a1", "b1", "a2", "b2", "a3", "b3"]


def test_a_submitted_run_comes_back_lost_with_its_key_and_goes_on_with_its_file(cluster):
    witness = cluster.start().witness
    jobs = {
        "load": {"jobs": {"first": {"command": witness.command(then='echo N=5 > "$JOBNET_OUTPUT"; exit 3')}}},
        "part": {"after": "load", "for_each": ["x", "y"], "command": witness.command("gate")},
        "last": {"after": "part", "command": witness.command(then="exit $N")},
    }
    jobs["load"]["jobs"]["first"] |= {"outputs": ["N"], "exit_codes": {"success": [3]}}
    file = cluster.write({"jobs": jobs})
    copy = back_up(cluster)
    run = cluster.client.submit(file, key="invoice-7")
    *_, start = witness.await_starts(3)

    restore(cluster, copy)
    resume_after_restore(cluster)

    assert cluster.client.submit(file, key="invoice-7") == run
    status = cluster.client.status(run)
    assert (status.state, status.name, status.job(start.path).state) == ("lost", "jobnet", "running")
    assert f"jobnet rerun {run} --from FILE" in cluster.jobnet("why", run).stdout
    with pytest.raises(InputError, match="--from FILE"):
        cluster.client.rerun(run)
    cluster.client.kill(run, start.path)
    cluster.await_state(run, start.path, "killed")
    assert not is_running(start.pid)
    witness.open()
    await_idle(cluster)

    wrong = cluster.jobnet("rerun", run, "--from", cluster.write({"jobs": {"other": {"command": "true"}}}))
    assert (wrong.returncode, "load/first" in wrong.stderr) == (2, True)
    assert cluster.jobnet("rerun", run, "--from", file).returncode == 0
    assert outcomes(cluster.wait(run)) == {
        "load/first": ("succeeded", 3),
        "part[x]": ("succeeded", 0),
        "part[y]": ("succeeded", 0),
        "last": ("failed", 5),
    }
    assert witness.started[3:] == [start.path, "last"]


def test_what_was_killed_or_held_does_not_start_though_everything_was_restarted(cluster):
    witness = cluster.start({"agent1": ONE_SLOT}).witness
    job = {"command": witness.command("gate")}
    run = cluster.submit({"first": job, "killed": job, "held": job | {"after": "first"}, "other": job})
    cluster.await_counts(run, running=1, waiting=2, pending=1)
    copy = back_up(cluster)
    cluster.client.kill(run, "killed")
    cluster.client.hold(run, "held")
    witness.open()
    await_results(cluster.agents["agent1"], 3)
    cluster.manager.kill()
    cluster.agents["agent1"].kill()

    restore(cluster, copy)
    cluster.agents["agent1"].start()
    cluster.redis.client.hset(Key.LEADER, "until", cluster.broker.time())
    cluster.manager.start()
    await_hosts_heard(cluster)
    await_turns(cluster)

    assert cluster.states(run) == {"first": "succeeded", "killed": "killed", "held": "pending", "other": "succeeded"}
    assert witness.started == ["first", "other"]
    for words in problems(cluster)["paused:restore"], cluster.jobnet("why", run).stdout:
        assert "went back" in words
        assert "holds, skips, kills and removed tokens" in words
    assert "lost writes" in cluster.manager.log


def test_a_resource_and_max_parallel_count_what_really_runs(cluster):
    witness = cluster.start(config={"resources": {"db": 1}}).witness
    deploy(cluster, {"holder": {"uses": "db", "command": witness.command("gate")}})
    held = {"hold": True, "command": witness.command("gate")}
    pair = cluster.submit({"a": held, "b": held}, max_parallel=1)
    rival = cluster.submit({"rival": held | {"uses": "db"}})
    cluster.await_state(rival, "rival", "pending")
    copy = back_up(cluster)
    forgotten = run_deployed(cluster)
    cluster.client.release(pair, "b")
    witness.await_starts(2)

    restore(cluster, copy)
    await_hosts_heard(cluster)
    cluster.client.release(rival, "rival")
    cluster.client.release(pair, "a")
    cluster.client.resume()
    await_turns(cluster)

    assert sorted(witness.started) == ["b", "holder"]
    witness.open()
    assert all(cluster.wait(run).ended_well for run in (pair, rival, forgotten))
    assert witness.peak(lambda seen: seen.run == pair) == witness.peak(lambda seen: seen.run != pair) == 1


def test_an_awaited_jobnet_that_ran_comes_back_whole_with_its_copies(cluster):
    witness = cluster.start().witness
    items = 'printf "ITEM=a\\nITEM=b\\n" > "$JOBNET_OUTPUT"'
    deploy(
        cluster,
        {
            "list": {"command": witness.command(then=items), "outputs": ["ITEM"]},
            "each": {"after": "list", "for_each": {"output": "ITEM"}, "command": witness.command()},
        },
    )
    waiter = cluster.submit(
        {"wait": {"wait_for": {"jobnet": "nightly"}}, "then": {"after": "wait", "hold": True, "command": "true"}}
    )
    cluster.await_state(waiter, "wait", "running")
    copy = back_up(cluster)
    awaited = run_deployed(cluster)
    cluster.await_state(waiter, "wait", "succeeded")

    restore(cluster, copy)

    await_hosts_heard(cluster)
    cluster.await_state(waiter, "wait", "succeeded")
    assert cluster.states(awaited) == dict.fromkeys(["list", "each[a]", "each[b]"], "succeeded")
    assert f"3 attempts that it had forgotten, of {awaited} (nightly)" in problems(cluster)["paused:restore"]
    assert len(witness.started) == 3


def test_an_emptied_broker_says_so_everywhere_and_its_runs_can_be_closed(make_cluster, webhook):
    cluster = make_cluster(tcp=True, password=ADMIN_PASSWORD)
    cluster.start_agent("agent1", env={"JOBNET_BROKER": login(cluster, "agent1")})
    manager = start_manager(cluster, config={"channels": {"ops": webhook.url}, "notify": {"channel": "ops"}})
    deploy(cluster, {"job": {"command": cluster.witness.command()}})
    cluster.wait(run := run_deployed(cluster))

    empty(cluster)
    await_hosts_heard(cluster)

    eventually(lambda: "1 forgotten run came back" in str(webhook.received))
    page = Web(cluster).api.get(f"/runs/{run}").text
    assert all("was emptied" in words for words in (problems(cluster)["paused:restore"], manager.log, page))
    assert not Schedules(cluster.client).all()
    assert (cluster.client.summary(run).state, cluster.states(run)) == ("lost", {"job": "succeeded"})
    assert cluster.jobnet("mark", run, "succeeded", "--note", "All there.").returncode == 0
    assert cluster.client.summary(run).state == "succeeded"


def test_after_a_failover_group_jobs_go_on_without_a_dead_member(make_cluster, folder):
    trio = Trio(folder / "trio").start()
    cluster = make_cluster(redis=trio).start({"east": {}, "west": {}}, config={"groups": {"app": ["east", "west"]}})
    run = cluster.submit({"job": {"exec_agent": "app", "hold": True, "command": cluster.witness.command()}})
    await_hosts_heard(cluster, "east", "west")
    started_by = cluster.broker.time() // 1000 * 1000 + 1000  # A node vouches only for a time after its start.
    eventually(lambda: read_breaks(cluster.broker).seen_at >= started_by)
    cluster.agents["east"].stop()

    (old := trio.primary).kill()
    trio.await_failover(old)
    cluster.client.release(run, "job")

    assert cluster.wait(run).job("job").host == "west"
    assert not cluster.client.health().paused


def test_a_job_of_a_group_starts_on_no_second_member(cluster):
    """The copy has the job in one member's inbox, and it has since run on the other."""
    groups = {"groups": {"app": ["east", "west"]}}
    witness = cluster.start({"east": {}, "west": {}}, config=groups).witness
    await_hosts_heard(cluster, "east", "west")
    east, west = cluster.agents.values()
    east.freeze()
    run = cluster.submit({"job": {"exec_agent": "app", "command": witness.command()}})
    assert cluster.await_state(run, "job", "sent").host == "east"
    copy = back_up(cluster)
    east.kill()
    cluster.client.drain("east")
    assert cluster.wait(run).ended_well
    west.kill()

    restore(cluster, copy)
    east.start()
    resume_after_restore(cluster, "east")

    eventually(lambda: "jobnet retire west" in problems(cluster).get("member_unheard:app", ""))
    assert "west may have run them" in cluster.jobnet("why", run).stdout
    west.start()
    assert cluster.wait(run).ended_well
    assert [start.host for start in witness.starts] == ["west"]
