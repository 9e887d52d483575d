"""What `health`, `pause`, `resume`, `purge` and `retire` print and exit with, and how other commands show the same."""

import json
import re

import msgspec

from jobnet.broker.keys import HostKey, Key
from jobnet.model.plan import Plan, Step
from tests.support.command import in_background, on_terminal
from tests.support.waiting import eventually
from tests.support.web_server import Web

ONE_JOB = {"job": {"command": "true"}}


def test_health_exits_1_and_says_why_while_something_needs_a_person(cluster):
    alone = cluster.jobnet("health")
    assert alone.returncode == 1 and alone.stdout.startswith("✗ 1 problem:\n  - No manager leads")
    report = json.loads(cluster.jobnet("health", "--json").stdout)
    assert (report["ok"], [problem["id"] for problem in report["problems"]]) == (False, ["no_manager"])

    cluster.start()
    well = cluster.jobnet("health")
    assert well.returncode == 0 and well.stdout.startswith("✓ Nothing needs a person.\n")
    assert re.findall(r"(?m)^(\w+)  ", well.stdout) == ["Managers", "Memory", "Replicas", "Hosts"]
    assert "1 of 1 online" in well.stdout
    assert cluster.jobnet("health", "--broker", f"unix://{cluster.folder}/absent").returncode == 3


def test_a_pause_is_told_by_submit_status_and_wait(cluster):
    cluster.start()
    paused = cluster.jobnet("pause", "--json")
    assert paused.returncode == 0 and "paused" in json.loads(paused.stdout)["message"].lower()

    submitted = cluster.jobnet("submit", cluster.write({"jobs": ONE_JOB}))
    [run] = submitted.stdout.split()
    status = cluster.jobnet("status", run, "--json")
    assert json.loads(status.stdout)["id"] == run
    for done in (submitted, status):
        assert done.returncode == 0 and re.match(r"Warning: \S+ paused the cluster", done.stderr)
    assert cluster.jobnet("health").returncode == 1

    with in_background(cluster.folder, "wait", run, env=cluster.env) as waiting:
        eventually(lambda: "paused the cluster" in waiting.log)
        screen, seen = on_terminal("wait", run, env=cluster.env), b""
        while b"paused the cluster" not in seen:
            seen += next(screen)
        assert cluster.jobnet("resume").returncode == 0
        assert b"succeeded" in b"".join(screen)
        assert waiting.wait() == 0 and waiting.log.count("paused the cluster") == 1
    assert cluster.jobnet("status", run).stderr == ""


def test_purge_takes_runs_or_an_age_and_refuses_anything_else(cluster):
    cluster.start()
    first, second = (cluster.wait(cluster.submit(ONE_JOB)).id for _ in range(2))
    live = cluster.submit({"job": {"command": "true", "hold": True}})

    refusals = {(): "--older-than", ("--older-than", "7"): "--older-than: ", ("absent",): "absent", (live,): live}
    for arguments, words in refusals.items():
        refused = cluster.jobnet("purge", *arguments)
        assert (refused.returncode, refused.stdout) == (2, "") and words in refused.stderr
    assert "nothing was purged" in cluster.jobnet("purge", "--older-than", "7d").stdout
    assert cluster.jobnet("purge", first).stdout == "Purged 1 run.\n"
    assert [run.id for run in cluster.client.runs()] == [live, second]
    assert json.loads(cluster.jobnet("purge", "--older-than", "0s", "--json").stdout) == {"message": "Purged 1 run."}


def test_retire_refuses_a_host_that_is_online_or_unknown(cluster):
    cluster.start({"agent1": {}, "old": {}})
    for host, words in [("old", "online"), ("olde", "Did you mean")]:
        refused = cluster.jobnet("retire", host)
        assert refused.returncode == 2 and words in refused.stderr
    cluster.agents["old"].stop()

    retired = cluster.jobnet("retire", "old", "--json")

    assert retired.returncode == 0 and "old" in json.loads(retired.stdout)["message"]
    eventually(lambda: [host.host for host in cluster.client.hosts()] == ["agent1"])


def test_hosts_shows_a_trouble_and_a_warning_as_text(cluster):
    for host, field in [("sick", "trouble"), ("odd", "warning")]:
        cluster.start_agent(host).stop()
        cluster.redis.client.hset(HostKey.AGENT.of(host), field, f"Its \x1b[2J{field}.")

    shown = cluster.jobnet("hosts").stdout

    assert re.search(r"odd +offline, warning .*\nsick +offline, trouble ", shown)
    assert shown.endswith("odd: Its \\x1b[2Jwarning.\nsick starts no jobs: Its \\x1b[2Jtrouble.\n")


def test_a_run_that_is_set_aside_is_marked_wherever_it_is_shown(cluster):
    plan = Plan(Step("bad", steps=(Step("job", command="true", after=(7,)),), size=2))  # No graph can be drawn of it.
    record = cluster.client.operations.records.run(run := cluster.client.submit_plan(plan))
    record.set_aside = "KeyError: 7"
    cluster.redis.client.hset(Key.RUNS, run, msgspec.json.encode(record))
    cluster.redis.client.sadd(Key.RUNS_SET_ASIDE, run)

    status, web = cluster.jobnet("status", run), Web(cluster)

    assert "pending, set aside" in status.stdout.splitlines()[0] and "KeyError: 7" in status.stderr
    assert "pending, set aside" in cluster.jobnet("runs").stdout
    assert json.loads(cluster.jobnet("runs", "--json").stdout)[0]["set_aside"] == "KeyError: 7"
    assert ">set aside</span>" in web.api.get("/runs?state=wrong").text
    page = web.api.get(f"/runs/{run}").text
    assert "KeyError: 7" in page and re.findall(r'class="action" data-key="(\w+)"', page) == ["Kill", "Purge"]


def test_each_attempt_shows_what_it_used(cluster):
    cluster.start()
    run = cluster.wait(cluster.submit({"job": {"command": "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done"}})).id

    [job] = json.loads(cluster.jobnet("status", run, "--json").stdout)["jobs"]
    _, attempt = json.loads(cluster.jobnet("history", run, "--json").stdout)

    assert job["cpu_seconds"] == attempt["cpu_seconds"] > 0 and job["max_rss_bytes"] == attempt["max_rss_bytes"] > 0
    assert re.search(r"CPU +MEMORY\n.*\n.*\n.* [\d.]+s +[\d.]+s +[\d.]+ [KM]iB", cluster.jobnet("history", run).stdout)


def test_the_help_and_the_shell_know_the_commands(cluster):
    cluster.start_agent("old")
    run = cluster.submit(ONE_JOB)

    def completions(*words):
        asked = {"COMP_WORDS": " ".join(["jobnet", *words, ""]), "COMP_CWORD": str(len(words) + 1)}
        return cluster.jobnet(env={"_JOBNET_COMPLETE": "complete_bash", **asked}).stdout.split()

    section = cluster.jobnet("--help").stdout.split("Look after the cluster:\n")[1].split("\n\n")[0]
    assert re.findall(r"(?m)^  (\w+)", section) == ["health", "pause", "resume", "purge", "audit"]
    assert (completions("purge"), completions("retire")) == ([run, "jobnet"], ["old"])
