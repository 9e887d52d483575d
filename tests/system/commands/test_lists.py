"""`jobnet runs` and `jobnet jobs`, as in a morning's check."""

import datetime
import json

from tests.support.waiting import eventually


def listed(cluster, *arguments):
    return json.loads(cluster.jobnet(*arguments, "--json").stdout)


def test_runs_are_listed_by_what_is_wrong_by_time_and_by_project(cluster):
    cluster.start()
    held = {"command": "true", "hold": True}
    old = cluster.wait(cluster.submit({"job": {"command": "false"}})).id
    long = cluster.submit({"job": held})
    live = cluster.submit({"job": held, "bad": {"command": "false"}})
    late = cluster.submit({"job": {"command": cluster.witness.command("gate"), "deadline": "1s"}})
    eventually(lambda: cluster.client.status(late).job("job").overdue)
    cluster.client.release(long, "job")
    a_moment_before = cluster.wait(long).ended_at - datetime.timedelta(seconds=0.5)
    fine = cluster.jobnet("submit", cluster.write({"jobs": {"job": held}}), "--project", "sales").stdout.strip()

    def recent():
        return [run.id for run in cluster.client.runs(since=datetime.datetime.now(datetime.UTC) - a_moment_before)]

    eventually(lambda: recent() == [fine, late, live, long])
    assert [run["id"] for run in listed(cluster, "runs", "--wrong", "--since", "18h")] == [late, live, old]
    assert [run["id"] for run in listed(cluster, "runs", "--project", "sales")] == [fine]
    assert "overdue" in cluster.jobnet("status", late).stdout


def test_jobs_are_listed_across_runs_with_live_ones_first(cluster):
    cluster.start({"app": {}, "db": {}})
    gated = {"exec_agent": "db", "command": cluster.witness.command("gate")}
    live = cluster.submit({"a": {"command": "true"}, "c": {"after": "b", "command": "true"}, "b": gated}, name="slow")
    cluster.await_counts(live, succeeded=1, running=1, pending=1)
    bad, good = (
        cluster.wait(cluster.submit({"net": {"jobs": {"a": {"command": command}}}}, name="quick")).id
        for command in ("false", "true")
    )

    def found(**wanted):
        return [(job.run, job.path) for job in cluster.client.jobs(**wanted)]

    assert found() == [(live, "b"), (live, "c"), (good, "net/a"), (bad, "net/a"), (live, "a")]
    assert found(host="db") == found(limit=1) == [(live, "b")]
    assert found(name="quick", path="net/a") == found(path="net") == [(good, "net/a"), (bad, "net/a")]
    [failed] = listed(cluster, "jobs", "--state", "failed")
    assert failed == listed(cluster, "status", bad)["jobs"][0] | {"run": bad, "name": "quick", "date": failed["date"]}
    assert "raise --limit" in cluster.jobnet("jobs", "--limit", "2").stderr
