"""The commands of docs/control.md, on real clusters."""

import json
import signal

import pytest

from jobnet.errors import InputError, NoManager
from tests.support.waiting import eventually


def answer(cluster, *arguments):
    done = cluster.jobnet(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_rerunning_a_nested_job_reopens_its_jobnets(cluster):
    cluster.start()
    job = {"command": cluster.witness.command("first", "test $JOBNET_ATTEMPT = 2")}
    run = cluster.submit({"a": {"jobs": {"b": {"jobs": {"job": job, "other": {"command": "true"}}}}}})
    cluster.witness.open()
    assert cluster.wait(run).state == "failed"
    cluster.witness.close("first")
    assert answer(cluster, "rerun", run, "a/b/job") == {"id": run, "message": "Rerunning 1 job: a/b/job."}
    status = cluster.client.status(run)
    assert [status.state, *(jobnet.state for jobnet in status.jobnets)] == ["running"] * 3
    cluster.witness.open()
    status = cluster.wait(run)
    assert [status.state, *(jobnet.state for jobnet in status.jobnets)] == ["succeeded"] * 3
    assert [job.attempt for job in status.jobs] == [2, 1]


def test_commands_answer_in_json_and_go_in_the_history(cluster):
    cluster.start()
    gated = cluster.witness.command("gate", "false")
    run = cluster.submit({"a": {"command": gated}, "b": {"after": "a", "when": "always", "command": "true"}})
    assert answer(cluster, "hold", run, "b") == {"id": run, "message": "Holding b."}
    cluster.witness.open()
    cluster.await_state(run, "a", "failed")
    why = answer(cluster, "why", run, "b")
    assert (why["state"], why["lines"][-1]) == ("pending", f"To let it go: jobnet release {run} b")
    assert answer(cluster, "mark", run, "a", "succeeded", "--note", "Fine")["message"] == "Marked a succeeded."
    cluster.client.release(run, "b")
    assert cluster.wait(run).state == "succeeded"
    assert answer(cluster, "rerun", run, "b", "--wait")["state"] == "succeeded"
    actions = [entry for entry in cluster.client.history(run) if hasattr(entry, "action")]
    assert [entry.action for entry in actions] == ["submit", "hold", "mark succeeded", "release", "rerun"]
    assert {entry.by for entry in actions} == {cluster.client.by}


def test_a_senseless_request_names_the_fix_and_changes_nothing(cluster):
    cluster.start({"agent1": {"classes": {"batch": {}}}})
    client, run = cluster.client, cluster.submit_gated(1)
    eventually(lambda: getattr(client.history(run)[-1], "pid", None))

    def everything():
        return client.status(run), client.history(run), client.host("agent1").overridden

    before = everything()
    for arguments, fix in [
        (["rerun", run, "job[1]"], "jobnet kill"),
        (["hold", run, "job[l]"], 'Did you mean "job[1]"'),
        (["limit", "agent1", "--max-running", "1000001"], "from 0 to 1000000"),
        (["limit", "agent1", "--class", "", "--max-running", "0"], "--class is empty"),
    ]:
        done = cluster.jobnet(*arguments, "--json")
        assert (done.returncode, done.stdout) == (2, "")
        assert fix in done.stderr
    for request, fix in [
        (lambda: client.rerun(run), "--all"),
        (lambda: client.rerun(run, force=True), "needs the path"),
        (lambda: client.rerun("nothing"), "jobnet runs"),
        (lambda: client.mark(run, "job[1]", "failed", "Seen"), "Wait for it"),
        (lambda: client.mark(run, "job[1]", "failed", " "), "needs a note"),
        (lambda: client.release(run, "job[1]"), "jobnet why"),
        (lambda: client.limit("agent1"), "--max-running"),
        (lambda: client.limit("agent1", max_waiting=-1), "from 0"),
        (lambda: client.limit("agent1", max_running=1, reset=True), "--reset alone"),
        (lambda: client.limit("agent1", "bacth", max_running=1), 'Did you mean "batch"'),
        (lambda: client.drain("agnet1"), 'Did you mean "agent1"'),
    ]:
        with pytest.raises(InputError, match=fix):
            request()
    assert everything() == before


def test_a_kill_takes_hold_with_no_manager_up(cluster):
    cluster.start({"agent1": {"max_running": 1}})
    client, run = cluster.client, cluster.submit_gated(3)
    cluster.await_counts(run, waiting=2, running=1)
    cluster.manager.stop()
    eventually(lambda: not client.manager())
    assert "no manager is up" in client.kill(run)
    with pytest.raises(NoManager):
        client.rerun(run)
    cluster.witness.open()
    eventually(lambda: not client.host("agent1").running)
    cluster.start_manager()
    assert (cluster.wait(run).state, cluster.witness.started) == ("killed", ["job[1]"])

    assert "already ended" in client.kill(run)
    client.rerun(run)
    assert (cluster.wait(run).state, cluster.witness.started) == ("succeeded", ["job[1]", "job[2]", "job[3]"])


def test_a_raised_limit_starts_jobs_at_once_and_a_lowered_one_kills_none(cluster):
    cluster.start({"agent1": {"classes": {"c": {"max_running": 1}}}})
    run = cluster.submit_gated(4, "!c")
    cluster.await_counts(run, waiting=3, running=1)
    assert answer(cluster, "limit", "agent1", "--class", "c", "--max-running", 3)["overridden"] == ["c.max_running"]
    cluster.await_counts(run, waiting=1, running=3)
    cluster.client.limit("agent1", "c", max_running=0, max_waiting=0)
    cluster.witness.open()
    cluster.await_counts(run, waiting=1, succeeded=3)
    assert cluster.client.why(run)[-1] == "To start more: jobnet limit agent1 --class c --reset"
    assert answer(cluster, "limit", "agent1", "--class", "c", "--reset")["classes"]["c"]["max_running"] == 1
    assert cluster.wait(run).state == "succeeded"


def test_a_limit_outlives_restarts_until_it_changes_in_the_agents_file(cluster):
    agent, client = cluster.start_agent("agent1", {"max_running": 2, "max_waiting": 20}), cluster.client

    def limits():
        return client.host("agent1").max_running, client.host("agent1").max_waiting

    client.limit("agent1", max_running=5, max_waiting=50)
    agent.kill()
    agent.start()
    assert limits() == (5, 50)
    agent.configure({"max_running": 3, "max_waiting": 20})
    agent.send(signal.SIGHUP)
    eventually(lambda: limits() == (3, 50))

    agent.config_file.write_text('{"max_running": "many"}')
    agent.send(signal.SIGHUP)
    eventually(lambda: "many" in agent.log)
    assert (agent.is_alive, limits()) == (True, (3, 50))
