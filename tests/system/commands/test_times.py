"""The times that commands show."""

import json
import re
from datetime import UTC, datetime, timedelta

from jobnet.model.times import format_duration
from tests.support.waiting import eventually
from tests.support.web_server import Web


def test_every_time_says_its_zone(cluster):
    cluster.start()
    jobs = {"job": {"command": "true"}}
    file = cluster.write({"name": "night", "schedule": {"cron": "0 0 29 2 *", "timezone": "Asia/Tokyo"}, "jobs": jobs})
    cluster.jobnet("schedule", "add", file)
    run = cluster.wait(cluster.jobnet("schedule", "run", "night").stdout.strip()).id

    def zones(*command):
        return set(re.findall(r"\d\d:\d\d(?::\d\d)? *(\S*)", cluster.jobnet(*command, env={"TZ": "XYZ-3"}).stdout))

    assert zones("runs") == zones("status", run) == zones("history", run) == {"XYZ"}
    assert zones("schedule", "list") == {"JST"}


def test_a_run_that_was_rerun_took_its_time_at_work(cluster):
    cluster.start()
    run = cluster.submit({"job": {"command": "true"}})
    first_end = cluster.wait(run).ended_at
    eventually(lambda: datetime.now(UTC) - first_end > timedelta(seconds=1))

    status = json.loads(cluster.jobnet("rerun", run, "--all", "--wait", "--json").stdout)

    whole = datetime.fromisoformat(status["ended_at"]) - datetime.fromisoformat(status["started_at"])
    assert 0 < status["worked_seconds"] <= whole.total_seconds() - 1
    took = format_duration(status["worked_seconds"] * 1000)
    assert took in cluster.jobnet("runs").stdout.split()
    assert cluster.jobnet("status", run).stdout.splitlines()[0].endswith(f" {took}")
    assert f"Took <b>{took}</b>" in Web(cluster).api.get(f"/runs/{run}").text
