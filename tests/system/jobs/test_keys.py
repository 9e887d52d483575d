"""The keys of docs/control.md, on real clusters."""

import datetime
import json
import os
import pwd

import pytest

from tests.support.waiting import eventually


def test_a_variable_arrives_byte_for_byte_and_never_reaches_the_shell(cluster):
    cluster.start()
    value = "a; touch x $(touch x) `touch x` 'b\" ${V}\n東京 = \\"
    jobs = {"a": {"command": 'printf %s "$V|$COPY|$JOBNET_DATE"', "env": {"COPY": "${V}"}}}
    file = cluster.write({"vars": {"V": "default"}, "jobs": jobs})
    run = cluster.jobnet("submit", file, "--set", f"V={value}", "--date", "2027-02-28").stdout.strip()
    cluster.wait(run)
    cluster.client.rerun(run, all=True)
    assert cluster.wait(run).job("a").attempt == 2
    assert cluster.client.logs(run, "a") == f"{value}|{value}|2027-02-28".encode()
    assert not (cluster.folder / "x").exists()

    refused = cluster.jobnet("submit", file, "--set", "W=1")
    assert (refused.returncode, len(cluster.client.runs())) == (2, 1)
    assert "not in the jobnet's `vars`" in refused.stderr


def test_outputs_codes_conditions_timeouts_and_retries_work_together(cluster):
    cluster.start({"agent1": {}, "agent2": {}})
    run = cluster.client.submit(
        cluster.write("""
        jobs:
          import:
            command: printf 'ROWS=12\\nWHERE=agent2\\nPATH=/nowhere\\n' >> "$JOBNET_OUTPUT"; exit 3
            outputs: [ROWS, WHERE]
            exit_codes: {warning: 1..4}
          reindex:
            after: import
            when: {exit_code: 1..4}
            exec_agent: ${WHERE}
            command: env | grep -e ^ROWS= -e ^JOBNET_HOST= | sort
          compact: {after: import, when: {exit_code: 0}, command: exit 1}
          flaky: {after: compact, retry: {times: 3, delay: 0.1s}, command: test $JOBNET_ATTEMPT = 3}
          stuck: {timeout: 0.2s, retry: {times: 1, on: timeout}, command: sleep 600}
          repair: {after: stuck, when: failed, command: true}
          tidy: {after: [flaky, repair], when: always, command: true}
        """)
    )
    status = cluster.wait(run)
    assert {job.path: (job.state, job.attempt) for job in status.jobs} == {
        "import": ("warning", 1),
        "reindex": ("succeeded", 1),
        "compact": ("bypassed", 0),
        "flaky": ("succeeded", 3),
        "stuck": ("killed", 2),
        "repair": ("succeeded", 1),
        "tidy": ("succeeded", 1),
    }
    assert (status.state, status.job("stuck").reason) == ("failed", "timeout")
    assert cluster.client.logs(run, "reindex") == b"JOBNET_HOST=agent2\nROWS=12\n"


def test_time_spent_waiting_does_not_count_towards_a_timeout(cluster):
    cluster.start({"agent1": {"max_running": 1}})
    run = cluster.submit(
        {"first": {"command": "sleep 600", "timeout": "3s"}, "b": {"command": "true", "timeout": "2s"}}
    )
    assert [job.state for job in cluster.wait(run).jobs] == ["killed", "succeeded"]


def test_a_retry_and_a_rerun_wait_for_a_slot_like_any_job(cluster):
    cluster.start({"agent1": {"classes": {"one": {"max_running": 1}}}})
    witness = cluster.witness
    fails_once = {"exec_agent": "!one", "command": witness.command(then="test $JOBNET_ATTEMPT = 2")}
    cluster.wait(failed := cluster.submit({"rerun": fails_once}))
    retried = {"exec_agent": "!one", "command": witness.command("retry", "test $JOBNET_ATTEMPT = 2")}
    retrying = cluster.submit({"retry": retried | {"retry": {"times": 1}}})
    filler = cluster.submit_gated(1, "!one")
    cluster.await_state(filler, "job[1]", "waiting")
    witness.open("retry")
    eventually(lambda: cluster.client.status(retrying).job("retry").attempt == 2)
    cluster.client.rerun(failed)
    eventually(lambda: cluster.client.host("agent1").waiting == 2)
    witness.open()
    assert cluster.wait(failed).state == cluster.wait(retrying).state == "succeeded"
    assert (witness.started, witness.peak()) == (["rerun", "retry", "job[1]", "retry", "rerun"], 1)


def test_a_job_runs_only_as_a_user_that_its_agent_lists(cluster):
    user = "nobody" if os.geteuid() == 0 else pwd.getpwuid(os.geteuid()).pw_name
    cluster.start({"agent1": {"users": [user]}})
    jobs = {
        "listed": {"user": user, "workdir": "/", "outputs": "WHO", "command": 'echo "WHO=$(id -un)" > $JOBNET_OUTPUT'},
        "reader": {"after": "listed", "command": "echo $WHO"},
        "unlisted": {"user": "daemon", "command": cluster.witness.command()},
    }
    status = cluster.wait(run := cluster.submit(jobs))
    assert cluster.client.logs(run, "reader") == f"{user}\n".encode()
    assert (status.job("unlisted").state, cluster.witness.started) == ("failed_to_start", [])
    assert "`users`" in status.job("unlisted").message


def test_waits_holds_and_resources_survive_a_failover_and_an_agents_restart(cluster, folder):
    cluster.start({"agent1": {"max_running": 3}, "agent2": {}}, config={"resources": {"db": 2}})
    client, witness = cluster.client, cluster.witness
    jobs = {
        "file": {"wait_for": {"file": f"{folder}/${{JOBNET_DATE}}.csv"}},
        "net": {"wait_for": {"jobnet": "close"}},
        "held": {"hold": True, "command": "true"},
        "value": {"command": "echo N=7 > $JOBNET_OUTPUT", "outputs": "N"},
        "db": {"for_each": ["agent1", "agent2"], "exec_agent": "${JOBNET_ITEM}"}
        | {"jobs": {"job": {"for_each": "1..3", "uses": "db", "command": witness.command("gate")}}},
        "last": {"after": ["file", "net", "held", "value", "db"], "command": "test $N = 7"},
    }
    run = cluster.submit(jobs)
    cluster.await_counts(run, pending=6, running=4, succeeded=1)
    assert client.host("agent1").running == 2

    cluster.manager.stop()
    cluster.agents["agent1"].kill()
    cluster.start_manager(config={"resources": {"db": 2}})
    cluster.agents["agent1"].start()
    assert client.why(run, "db[agent2]/job[1]")[1:] == [
        "db has 2 of 2 in use, by db[agent1]/job[1] and db[agent1]/job[2].",
        "It is number 2 in line.",
    ]
    (folder / f"{client.summary(run).date}.csv").touch()
    close = cluster.write({"jobs": {"a": {"command": "true"}}}, "close")
    cluster.wait(client.submit(close, date=datetime.date(2001, 1, 1)))
    witness.open()
    cluster.await_counts(run, pending=2, running=1, succeeded=8)
    client.submit(close, date=datetime.date.fromisoformat(client.summary(run).date))
    assert json.loads(cluster.jobnet("release", run, "held", "--json").stdout)["message"] == "Released held."
    assert (cluster.wait(run).state, witness.peak(), len(witness.started)) == ("succeeded", 2, 6)


@pytest.mark.parametrize("awaited", [{"file": "never.csv"}, {"jobnet": "never"}], ids=["file", "jobnet"])
def test_a_wait_ends_by_its_timeout_or_by_a_kill(cluster, awaited):
    cluster.start()
    jobs = {"timed": {"wait_for": awaited, "timeout": "0.5s"}, "open": {"wait_for": awaited}}
    run = cluster.submit(jobs | {"b": {"after": ["timed", "open"], "command": "true"}})
    cluster.await_counts(run, pending=1, running=1, killed=1)
    cluster.client.kill(run, "open")
    assert [job.reason for job in cluster.wait(run).jobs] == ["timeout", "requested", None]
    for path in ("timed", "open"):
        cluster.client.mark(run, path, "succeeded", "Not needed today")
    cluster.client.rerun(run)
    assert cluster.wait(run).state == "succeeded"
