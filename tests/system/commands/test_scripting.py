"""What scripts rely on: standard output, JSON forms and exit statuses."""

import json
import signal
from datetime import UTC, datetime

import pytest

from jobnet import BrokerError, Client, InputError
from tests.support.command import in_background
from tests.support.waiting import eventually

ONE_AND_ONE = {"max_running": 64, "max_waiting": 1000, "classes": {"c": {"max_running": 1, "max_waiting": 1}}}
TRUE = "jobs: {job: {command: true}}"


def test_submit_prints_the_id_alone_and_a_key_starts_one_run(cluster):
    cluster.start()
    file = cluster.write({"jobs": {"job": {"command": cluster.witness.command()}}})

    first = cluster.jobnet("submit", file, "--key", "close-2027-03", "--wait")
    again = cluster.jobnet("submit", file, "--key", "close-2027-03", "--json")

    [run] = first.stdout.splitlines()
    assert (first.returncode, again.returncode, json.loads(again.stdout)) == (0, 0, {"id": run})
    assert "used before" in again.stderr
    assert [own["id"] for own in json.loads(cluster.jobnet("runs", "--json").stdout)] == [run]
    assert cluster.witness.started == ["job"]


def test_submit_warns_of_what_would_keep_jobs_from_starting(cluster):
    cluster.start_agent("agent1")
    file = cluster.write("jobs: {a: {exec_agent: agnet1, command: true}, b: {exec_agent: agent1!db, command: true}}")

    submitted = cluster.jobnet("submit", file)

    assert (submitted.returncode, cluster.client.summary(submitted.stdout.strip()).state) == (0, "pending")
    assert submitted.stderr.splitlines() == [
        "Warning: No manager is up. The run starts when one is.",
        "Warning: No agent has ever served agnet1. Its jobs fail to start unless one does in time.",
        'Warning: agent1 defines no class "db". Its jobs fail to start.',
    ]


def test_the_json_of_hosts_and_of_a_run(cluster):
    cluster.start({"agent1": ONE_AND_ONE})
    shard = {"for_each": "1..3", "exec_agent": "!c", "command": cluster.witness.command("gate")}
    run = cluster.submit(
        {"load": {"jobs": {"shard": shard}}, "next": {"after": "load", "command": "true"}}, name="夜間"
    )
    cluster.await_counts(run, running=1, waiting=1, failed_to_start=1, pending=1)

    [host] = json.loads(cluster.jobnet("hosts", "--json").stdout)
    counts = {"running": 1, "waiting": 1}
    classes = {"c": {"max_running": 1, "max_waiting": 1, **counts}}
    assert host == host | ONE_AND_ONE | {"host": "agent1", "online": True, **counts, "classes": classes}
    live = json.loads(cluster.jobnet("status", run, "--json").stdout)
    assert (live["state"], live["ended_at"]) == ("running", None)
    assert [job["reason"] for job in live["jobs"]] == [None, "class_running_full", "class_waiting_full", None]
    assert [(job["attempt"], bool(job["message"])) for job in live["jobs"]] == [
        (1, False),
        (1, True),
        (1, True),
        (0, True),
    ]

    cluster.witness.open()
    waited = cluster.jobnet("wait", run, "--json", env={"TZ": "Asia/Tokyo"})
    ended, shown = json.loads(waited.stdout), cluster.jobnet("status", run, "--json")
    assert (waited.returncode, shown.returncode, json.loads(shown.stdout)) == (1, 0, ended)
    assert ended == ended | {
        "id": run,
        "name": "夜間",
        "state": "failed",
        "jobnets": [{"path": "load", "state": "failed", "overdue": False, "skipped": False}],
    }
    good, _, refused, _ = ended["jobs"]
    assert good == good | {"path": "load/shard[1]", "host": "agent1", "class": "c", "exit_code": 0, "message": None}
    assert refused == refused | {"state": "failed_to_start", "exit_code": None, "started_at": None}
    stamps = [ended["submitted_at"], good["started_at"], good["ended_at"], refused["ended_at"], ended["ended_at"]]
    assert {datetime.fromisoformat(stamp).tzinfo for stamp in stamps} == {UTC}


def test_following_ends_with_what_went_wrong_and_refusals_hide_no_failure(cluster):
    cluster.start({"agent1": ONE_AND_ONE})
    units = {"flood": {"for_each": "1..50", "exec_agent": "!c", "command": "true"}, "bad": {"command": "seq 9; exit 7"}}

    done = cluster.jobnet("submit", cluster.write({"jobs": units}), "--wait", "--json")

    assert (done.returncode, json.loads(done.stdout)["state"]) == (1, "failed")
    failure, *tail, refusals, _ = done.stderr.splitlines()[-8:]
    assert failure.startswith("bad failed on agent1: ")
    assert tail == [f"  │ {n}" for n in range(5, 10)]
    assert refusals.startswith("flood[3], flood[4], flood[5] and 45 more failed to start: agent1!c has 1 of 1 running")
    assert "\x1b" not in done.stderr


@pytest.mark.parametrize("command", ["wait", "submit"])
def test_ctrl_c_while_following_leaves_the_run_going_and_says_so(cluster, command):
    cluster.start()
    file = cluster.write({"jobs": {"job": {"command": cluster.witness.command("gate")}}})
    arguments = [cluster.client.submit(file)] if command == "wait" else [file, "--wait"]

    with in_background(cluster.folder, command, *arguments, env=cluster.env) as following:
        eventually(lambda: "1 running" in following.log)
        following.send(signal.SIGINT)
        assert following.wait() == 130

    [run] = cluster.client.runs()
    assert f"Run {run.id} goes on" in following.log
    with pytest.raises(TimeoutError):
        cluster.client.wait(run.id, timeout=0.01)
    cluster.witness.open()
    assert cluster.wait(run.id).ended_well


def test_an_absent_broker_is_status_3_unless_the_run_is_already_being_followed(cluster):
    cluster.start()
    run = cluster.submit_gated(1)

    with in_background(cluster.folder, "wait", run, env=cluster.env) as following:
        eventually(lambda: "1 running" in following.log)
        cluster.redis.stop()
        for arguments in ["wait", run], ["submit", cluster.write(TRUE), "--json"], ["hosts"]:
            refused = cluster.jobnet(*arguments)
            assert (refused.returncode, refused.stdout, str(cluster.redis.socket) in refused.stderr) == (3, "", True)
            assert "may or may not" not in refused.stderr
        with pytest.raises(BrokerError):
            Client(cluster.url).runs()
        eventually(lambda: "Waiting for it" in following.log)
        cluster.redis.start()
        cluster.witness.open()
        assert following.wait() == 0


def test_bad_input_is_status_2_and_stores_nothing(cluster):
    bad = cluster.write("jobs:\n  a: {comand: x}\n  b: {command: x, after: c}")
    for arguments, says in [
        (["submit", bad, "--json"], f"{bad}:2: "),
        (["try", bad], f"{bad}:3: "),
        (["submit", "absent.yaml"], "Cannot read absent.yaml"),
        (["status", "nosuchrun"], "nosuchrun"),
        (["status"], "Missing argument"),
        (["runs", "--broker", "http://x"], "URL is not valid"),
        (["manager", "--host-timeout", "30"], "needs a unit"),
    ]:
        refused = cluster.jobnet(*arguments)
        assert (refused.returncode, refused.stdout) == (2, "")
        assert says in refused.stderr
    with pytest.raises(InputError, match="comand"):
        cluster.client.submit(bad)
    assert cluster.redis.client.keys() == []


def test_the_broker_comes_from_the_option_else_the_variable_else_the_file(cluster):
    absent, file = f"unix://{cluster.folder}/absent.sock", cluster.folder / "url"
    file.write_text(f"\ufeff{cluster.url}\r\n")
    from_file = {"JOBNET_BROKER_FILE": str(file), "XDG_DATA_HOME": str(cluster.folder)}

    assert cluster.jobnet("runs", "--broker", cluster.url, env={"JOBNET_BROKER": absent}).returncode == 0
    assert cluster.jobnet("runs", env=from_file | {"JOBNET_BROKER": absent}).returncode == 3
    assert cluster.jobnet("runs", env=from_file | {"JOBNET_BROKER": ""}).returncode == 0


def test_the_shell_completes_commands_runs_paths_and_hosts(cluster):
    cluster.start_agent("agent1")
    run = cluster.submit({"load": {"for_each": "1..2", "command": "true"}, "report": {"command": "true"}})

    def completions(line):
        asking = {"_JOBNET_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return cluster.jobnet(env=asking).stdout.split()

    assert completions("jobnet sub") == ["submit"]
    assert completions("jobnet status ") == [run, "jobnet"]
    assert completions("jobnet status jobnet@") == [f"jobnet@{cluster.client.summary(run).date}"]
    assert completions(f"jobnet logs {run} lo") == ["load", "load[1]", "load[2]"]
    assert completions(f"jobnet rerun {run} load r") == ["report"]
    assert completions("jobnet drain a") == ["agent1"]
    cluster.redis.stop()
    assert completions("jobnet status ") == []
