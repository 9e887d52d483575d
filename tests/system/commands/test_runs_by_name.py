"""`NAME` and `NAME@DATE` in place of a run's id, for runs that exist and for those that are to come."""

import datetime
import json

import pytest

from jobnet.client.schedules import Schedules
from jobnet.errors import InputError, NotFound
from tests.support.command import in_background
from tests.support.waiting import eventually

TRUE = {"job": {"command": "true"}}
HELD = {"job": {"command": "true", "hold": True}}


def submit(cluster, name, date, jobs=TRUE, **root):
    return cluster.client.submit(cluster.write({"name": name, "jobs": jobs, **root}), date=date)


def answer(cluster, *arguments):
    done = cluster.jobnet(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_an_id_wins_over_a_name_and_a_name_over_a_date(cluster):
    second, first = submit(cluster, "a@b", "2027-03-02"), submit(cluster, "a@b", "2027-03-01")
    submit(cluster, first, "2027-03-01")
    odd = submit(cluster, "a@b@2027-03-01", "2027-03-09")

    typed = ["a@b", "a@b@2027-03-02", first, "a@b@2027-03-01", "a@b@2027-03-01@2027-03-09"]
    assert [cluster.client.summary(text).id for text in typed] == [first, second, first, odd, odd]
    assert answer(cluster, "why", "a@b@2027-03-02")["id"] == answer(cluster, "status", "a@b@2027-03-02")["id"] == second
    for text, said in {"a@b@2027-02-30": "not a date", "a@b@2027-03-03": "has no run", "c": "There is no run"}.items():
        with pytest.raises(NotFound, match=said):
            cluster.client.status(text)


def test_a_change_refuses_a_name_that_fits_several_live_runs_until_it_is_told_to_kill_them_all(cluster):
    cluster.start()
    runs = [submit(cluster, "poll", f"2027-03-0{day}", HELD) for day in (1, 2, 3)]

    for command in ("kill", "hold", "skip", "rerun", "purge"):
        refused = cluster.jobnet(command, "poll")
        assert refused.returncode == 2 and all(run in refused.stderr for run in runs)
    said = f"Run {runs[0]} (poll@2027-03-01): Released job."
    assert answer(cluster, "release", "poll@2027-03-01", "job") == {"id": runs[0], "message": said}
    assert cluster.wait(runs[0]).state == "succeeded"
    assert set(answer(cluster, "kill", "poll", "--all")["ids"]) == set(runs[1:])
    assert [cluster.wait(run).state for run in runs] == ["succeeded", "killed", "killed"]
    assert runs[2] in cluster.client.purge("poll")
    with pytest.raises(NotFound, match=f"{runs[2]} .* ended killed"):
        cluster.client.status("poll@2027-03-03")
    with pytest.raises(InputError, match="add its date: poll@DATE"):
        cluster.client.hold("poll")


def test_a_change_passes_over_a_newer_run_that_overlap_skipped(cluster):
    cluster.start()
    live, skipped = (submit(cluster, "poll", date, HELD, overlap="skip") for date in ("2020-03-01", "2020-03-02"))
    assert cluster.wait(skipped).state == "skipped"

    assert cluster.client.summary("poll").id == cluster.client.summary("poll@2020-03-02").id == skipped
    assert live in cluster.client.skip("poll", "job", note="Not today")
    job = cluster.wait(live).job("job")
    assert (job.state, job.skipped) == ("bypassed", True)


def test_following_a_name_stays_with_one_run(cluster):
    cluster.start()
    first = submit(
        cluster, "load", "2027-03-01", {"job": {"command": f"echo first; {cluster.witness.command('gate')}"}}
    )
    with (
        in_background(cluster.folder, "wait", "load", env=cluster.env) as wait,
        in_background(cluster.folder, "logs", "load", "job", "--follow", env=cluster.env) as logs,
    ):
        eventually(lambda: first in wait.log and "first" in logs.log)
        second = submit(cluster, "load", "2027-03-02", HELD)
        cluster.witness.open()
        eventually(lambda: not wait.is_alive and not logs.is_alive)
    assert "succeeded" in wait.log and second not in wait.log


def test_a_date_that_has_not_started_is_held_skipped_and_explained(cluster):
    jobs = {"a": {"command": "true"}, "b": {"after": "a", "command": "true"}}
    date = datetime.date.today() + datetime.timedelta(5)
    rule = {"cron": f"30 2 {date.day} * *", "timezone": "UTC"}
    Schedules(cluster.client).add(cluster.write({"name": "close", "jobs": jobs, "schedule": rule}), project="books")
    coming = f"close@{date}"

    assert answer(cluster, "hold", coming)["id"] is None
    answer(cluster, "skip", coming, "a", "--note", "No file")
    planned = answer(cluster, "status", coming)
    assert [planned[key] for key in ("id", "state", "held", "skipped")] == [None, "planned", True, False]
    assert planned["starts_at"] == f"{date}T02:30:00Z"
    assert f"asked to skip a of {coming}: No file" in cluster.jobnet("why", coming).stdout
    assert "has not started" in cluster.jobnet("wait", coming).stderr

    cluster.start()
    run = Schedules(cluster.client).run("close", date=date, instead=True)
    eventually(lambda: cluster.client.status(coming).held)
    assert answer(cluster, "release", coming)["id"] == run
    ended = answer(cluster, "wait", coming)
    assert [(job["state"], job["skipped"]) for job in ended["jobs"]] == [("bypassed", True), ("succeeded", False)]
    assert (ended["project"], ended["version"]) == ("books", 1)

    answer(cluster, "skip", "close@2020-01-01")
    assert answer(cluster, "wait", "close@2020-01-01")["state"] == "bypassed"


def test_waiting_for_a_run_that_is_skipped_ends_well(cluster):
    cluster.start()
    run = submit(cluster, "load", "2027-03-01", hold=True)
    answer(cluster, "skip", run)
    ended = answer(cluster, "wait", run)
    assert (ended["state"], ended["skipped"]) == ("bypassed", True)
