import json
import re

import jsonschema
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.processes import CHECKOUT
from tests.support.waiting import eventually

TEN_AND_FIVE = {"agent1": {"classes": {"class1": {"max_running": 10, "max_waiting": 5}}}}
ALERTS = CHECKOUT / "deploy" / "alerts.yml"


def printed(cluster, *arguments):
    return json.loads(cluster.jobnet(*arguments, "--json").stdout)


def scrape(web):
    families = text_string_to_metric_families(web.api.get("/metrics").text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_a_run_is_submitted_followed_and_steered_with_the_json_of_the_commands(cluster, web):
    cluster.start()
    text = """
    vars: {WORD: none}
    jobs:
      say: {command: 'printf "$WORD\\377"; head -c 600000 /dev/zero; exit 3'}
      next: {after: say, command: "true"}
    """
    asked = {"name": "nightly", "set": "WORD=a=b", "date": "2027-03-31", "key": "once"}
    started = web.api.post("/api/runs", params=asked, content=text).json()
    assert web.api.post("/api/runs", params=asked, content=text).json() == started
    run = f"/api/runs/{started['id']}"
    ended = web.api.get(f"{run}/wait", params={"seconds": 50}).json()
    assert (ended["name"], ended["date"], ended["state"]) == ("nightly", "2027-03-31", "failed")
    assert ended["submitted_by"] == "web"
    assert web.api.get(run).json() == printed(cluster, "status", started["id"])
    assert web.api.get(f"{run}/history").json() == printed(cluster, "history", started["id"])
    assert [web.api.get("/api/runs", params={"state": state}).json() for state in ("failed", "lost")] == [[ended], []]
    assert web.api.get(f"{run}/why", params={"path": "next"}).json()["state"] == "skipped"

    output = b"a=b\xff" + bytes(600_000)
    for offset in (0, 3, 600_004, 700_000):
        assert web.api.get(f"{run}/logs", params={"path": "say", "offset": offset}).content == output[offset:]
    web.api.post(f"{run}/mark", json={"path": "say", "state": "succeeded", "note": "checked"})
    assert "next" in web.api.post(f"{run}/rerun").json()["message"]
    assert web.api.get(f"{run}/wait", params={"seconds": 50}).json()["state"] == "succeeded"

    silent = web.api.get(f"{run}/logs", params={"path": "next"})
    assert (silent.content, "Jobnet-Output" in silent.headers) == (b"", False)

    document = web.api.get("/openapi.json").json()
    for route in ("/api/hosts", "/api/runs", "/api/runs/{run}", "/api/runs/{run}/history", "/api/runs/{run}/why"):
        schema = document["paths"][route]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        answer = web.api.get(route.format(run=started["id"])).json()
        jsonschema.validate(answer, schema | {"components": document["components"]})

    cluster.agents["agent1"].stop()
    tail = web.api.get(f"{run}/logs", params={"path": "say"})
    assert tail.headers["Jobnet-Output"] == "tail" and tail.content and output.endswith(tail.content)
    assert "only the stored tail" in web.api.get(f"/runs/{started['id']}/output", params={"path": "say"}).text


def test_a_mistaken_request_is_explained_and_changes_nothing(cluster, web):
    cluster.start()
    run = cluster.submit_gated(2)
    cluster.await_counts(run, running=2)
    kill, secret = f"/api/runs/{run}/kill", cluster.write("secret-line")
    reads_a_file = {"command": "x", "for_each": {"file": str(secret)}}
    mistakes = [
        (web.api.post(kill, params={"path": "job[1]"}), 400, 'no query parameter "path"'),
        (web.api.post(kill, json={"paths": ["job[1]"]}), 400, "body.paths"),
        (web.api.post(kill, data={"path": "job[1]"}), 400, "Content-Type: application/json"),
        (web.api.post(kill, json={"path": "jbo[1]"}), 404, 'Did you mean "job[1]"'),
        (web.api.get("/api/runs/none"), 404, "There is no run"),
        (web.api.post("/api/hosts/agent1/limit", json={"max_running": -1}), 400, "from 0 to"),
        (web.api.post("/api/hosts/agent1/limit", json={"max_running": False}), 400, "body.max_running"),
        (web.api.post("/api/hosts/agent1/limit", json={}), 400, "Give a new max_running"),
        (web.api.post("/api/runs", content="jobs:\n  a: {comand: x}"), 400, "unnamed.yaml:2:"),
        (
            web.api.post("/api/runs", json={"jobs": {"a": reads_a_file}}),
            400,
            "file",
        ),
    ]
    for answer, status, words in mistakes:
        assert answer.status_code == status and words in answer.json()["detail"], answer.text
        assert "secret-line" not in answer.text
    checked = web.api.post("/api/check", content="jobs: {a: {command: x, exec_agent: agent1!none}}").json()
    assert "fail to start" in checked["warnings"][0]
    assert [(one.id, one.counts) for one in cluster.client.runs()] == [(run, {"running": 2})]
    assert cluster.client.host("agent1").overridden == []

    web.api.post(kill, json={"path": "job[1]"})
    cluster.await_counts(run, running=1, killed=1)


def test_a_schedule_that_starts_on_files_is_run_for_one_and_shown_with_it(web):
    text = "schedule: {on_file: {host: gw, glob: /in/*, existing: run}, timezone: UTC}\njobs: {a: {command: x}}"
    assert web.api.post("/api/schedules", params={"name": "feed"}, content=text).json()["on_file"]["host"] == "gw"
    assert web.api.post("/api/schedules/feed/run").status_code == 400
    run = web.api.post("/api/schedules/feed/run", params={"file": "/in/<b>"}).json()["id"]
    assert web.api.get("/api/schedules/feed/why", params={"path": "/out/a"}).json()["state"] == "unmatched"
    for page in ("/schedules", "/runs", f"/runs/{run}"):
        assert "/in/&lt;b&gt;" in web.api.get(page).text


def test_schedules_are_added_steered_and_shown(cluster, web):
    text = 'schedule: {cron: "30 2 1 1 *", timezone: Asia/Tokyo}\njobs: {a: {command: "true"}}'
    assert "needs one" in web.api.post("/api/schedules", content=text).text
    added = web.api.post("/api/schedules", params={"name": "月次 #1"}, content=text).json()
    assert added["next_runs"][0]["at"].endswith("-12-31T17:30:00Z")

    schedule = "/api/schedules/月次 %231"
    assert web.api.post(f"{schedule}/pause").json()["paused_by"] == "web"
    run = web.api.post(f"{schedule}/run", params={"date": "2027-03-31"}).json()["id"]
    assert cluster.client.summary(run).date == "2027-03-31"
    shown = web.api.get("/schedules").text
    assert all(words in shown for words in ("-01-01 02:30", "paused by web", f"/runs/{run}"))
    assert not web.api.post(f"{schedule}/resume").json()["paused"]
    assert web.api.get("/api/schedules").json() == printed(cluster, "schedule", "list")
    web.api.delete(schedule)
    assert web.api.get(schedule).status_code == 404


def test_metrics_agree_with_jobnet_hosts_and_tell_of_what_the_alerts_watch(cluster, web):
    cluster.start(TEN_AND_FIVE)
    cluster.await_counts(cluster.submit_gated(17, "agent1!class1"), running=10, waiting=5, failed_to_start=2)
    [host], [served], metrics = printed(cluster, "hosts"), web.api.get("/api/hosts").json(), scrape(web)
    assert served | {"last_heard_at": None} == host | {"last_heard_at": None}
    for name in ("running", "waiting", "max_running", "max_waiting"):
        assert metrics[f"jobnet_host_{name}", "agent1"] == host[name]
        assert metrics[f"jobnet_class_{name}", "class1", "agent1"] == host["classes"]["class1"][name]
    assert metrics["jobnet_refusals_total", "class1", "agent1", "class_waiting_full"] == 2
    assert metrics["jobnet_host_online", "agent1"] == metrics["jobnet_manager_leading",] == 1
    assert metrics["jobnet_runs", "running"] == 1

    rules = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
    watched = {name for rule in rules for name in re.findall(r"jobnet_\w+", rule["expr"])}
    assert watched and watched <= {name for name, *_ in metrics}

    cluster.manager.stop()
    cluster.agents["agent1"].stop()
    eventually(lambda: scrape(web)["jobnet_host_online", "agent1"] == scrape(web)["jobnet_manager_leading",] == 0)
    cluster.redis.stop()
    assert scrape(web) == {("jobnet_broker_up",): 0}
    assert web.api.get("/api/hosts").status_code == 503
    assert web.api.get("/healthz").status_code == 200
