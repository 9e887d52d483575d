"""`jobnet schedule`, as an operator types it."""

import datetime
import json
import time

from jobnet.client.schedules import Schedules
from tests.support.broker_clock import BrokerClock
from tests.support.waiting import eventually

NIGHTLY = """\
name: 夜間
jobs: {job: {command: "true"}}
schedule:
  cron: "0 6 3 * *"
  timezone: Asia/Tokyo
  calendar: {holidays: JP}
  on_closed_day: after
"""


def test_a_schedule_is_added_paused_run_resumed_and_removed_with_no_manager(cluster):
    def answer(*arguments):
        return json.loads(cluster.jobnet("schedule", *arguments, "--json").stdout)

    assert "夜間 is stored. Its next run is at " in cluster.jobnet("schedule", "add", cluster.write(NIGHTLY)).stdout
    assert answer("pause", "夜間")["paused"]
    run = answer("run", "夜間", "--date", "2027-01-31")["id"]
    row = cluster.jobnet("schedule", "list").stdout.splitlines()[1]
    assert all(part in row for part in ("夜間", "0 6 3 * *", "paused", run, "pending"))
    assert not answer("resume", "夜間")["paused"]
    [listed] = answer("list")
    assert (listed["last_run"]["date"], listed["missed"]) == ("2027-01-31", 0)
    assert listed["next_runs"][0]["at"].endswith("T21:00:00Z")
    assert answer("remove", "夜間") == {"name": "夜間"}
    gone = cluster.jobnet("schedule", "pause", "夜間")
    assert (gone.returncode, 'There is no schedule "夜間"' in gone.stderr) == (2, True)


def add(cluster, name, cron, **more):
    rule = {"cron": cron, "timezone": "UTC"}
    (schedules := Schedules(cluster.client)).add(
        cluster.write({"name": name, "schedule": rule, "jobs": {"job": {"command": "true"}}, **more})
    )
    return schedules


def lines(cluster, *arguments):
    return [" ".join(line.split()) for line in cluster.jobnet(*arguments).stdout.splitlines()]


def test_the_list_of_runs_says_which_are_held(cluster):
    cluster.start_manager()
    schedules = add(cluster, "daily", "0 6 * * *", hold=True)
    held, released = (schedules.run("daily", date=f"2020-01-0{day}") for day in (1, 2))
    cluster.client.release(released)
    listed = lines(cluster, "runs")
    assert listed[1].startswith(f"{released} daily · pending 2020-01-02")
    assert listed[2].startswith(f"{held} daily · pending, held 2020-01-01")


def test_a_pause_is_told_as_dates_to_backfill_and_a_polls_misses_share_a_line(cluster):
    clock = BrokerClock(cluster)

    def go_to(day, minute):
        clock.shift(int(datetime.datetime(2027, 4, day, 12, minute, tzinfo=datetime.UTC).timestamp() - time.time()) + 2)

    go_to(1, 0)
    schedules = add(cluster, "daily", "0 6 * * *")
    add(cluster, "poll", "1-9 12 5 4 *")
    for name in ("daily", "poll"):
        schedules.pause(name)
    go_to(5, 30)
    cluster.client.skip("daily@2027-04-02")
    schedules.run("daily", date="2027-04-04")
    assert lines(cluster, "schedule", "resume", "daily")[1:] == [
        "Missed in the pause: 2027-04-03 and 2027-04-05.",
        "To run them: jobnet schedule run daily --from 2027-04-03 --to 2027-04-05",
    ]
    assert schedules.resume("daily").missed_dates == []

    cluster.start_manager()
    eventually(lambda: schedules.get("poll").missed == 9)
    assert schedules.resume("poll").missed_dates == []
    assert lines(cluster, "schedule", "list", "poll")[-2:] == [
        "MISSED DATE WHY",
        f"Mon 2027-04-05 12:09 UTC 2027-04-05 The schedule was paused by {cluster.client.by}. "
        "Also 8 earlier ticks, from Mon 2027-04-05 12:01 UTC.",
    ]


def test_a_schedule_shows_what_is_asked_for_ahead(cluster):
    add(cluster, "daily", "0 6 * * *")
    client, (first, second) = cluster.client, (datetime.date.today() + datetime.timedelta(days) for days in (3, 4))
    client.skip(f"daily@{second}", "job", note="No feed.")
    client.hold(f"daily@{first}")
    assert lines(cluster, "schedule", "list", "daily")[-3:] == [
        "ASKED AHEAD BY",
        f"hold daily@{first} {client.by}",
        f"skip job of daily@{second} {client.by} No feed.",
    ]


def test_next_shows_local_time_and_why_a_date_moved(cluster):
    file = cluster.write(NIGHTLY)
    shown = cluster.jobnet("schedule", "next", file, "--from", "2027-05-01", "--count", "1").stdout
    assert " ".join(shown.splitlines()[1].split()) == (
        "Thu 2027-05-06 06:00 JST 2027-05-05 21:00 2027-05-03 Moved: 2027-05-03 is Constitution Day."
    )
    assert cluster.jobnet("schedule", "next", file, "--from", "soon").returncode == 2
    on_demand = cluster.write(NIGHTLY.partition("schedule")[0])
    assert "jobnet.yaml:1: This jobnet has no `schedule`" in cluster.jobnet("schedule", "next", on_demand).stderr


def test_a_refused_file_leaves_the_schedule_that_it_would_replace(cluster):
    cluster.start_manager(config={"channels": {"ops": "json://localhost"}})
    schedules = Schedules(cluster.client)
    before = schedules.add(cluster.write(NIGHTLY)).rule
    other = NIGHTLY.replace("0 6 3", "0 7 4")
    misspelled = cluster.write(f"{other}notify:\n  - channel: opps\n")
    for file, said in [
        (cluster.write(other.replace("JP", "XX")), 'jobnet.yaml:6: `holidays`: "XX" is not a known country'),
        (cluster.write(other), '"夜間" belongs to the project "files-'),
        (misspelled, 'jobnet.yaml:9: The manager defines no channel "opps". Did you mean "ops"?'),
    ]:
        refused = cluster.jobnet("schedule", "add", file)
        assert (refused.returncode, said in refused.stderr) == (2, True), refused.stderr
    assert schedules.get("夜間").rule == before

    hosts = cluster.write({"hosts": {"agent1": {}}, "channels": {"ops": "json://localhost"}}, "cluster")
    checked = cluster.jobnet("check", misspelled, "--cluster", hosts)
    assert (checked.returncode, "jobnet.yaml:9: " in checked.stderr) == (2, True)
