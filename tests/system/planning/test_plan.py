"""`jobnet plan` on real clusters. Jobs wait at gates and have long estimates, so no result depends on speed."""

import datetime
import json
from zoneinfo import ZoneInfo

import pytest

from jobnet.client.schedules import Schedules
from jobnet.model.messages import Order
from jobnet_manager.tools.planning import plan_date
from tests.support.broker_clock import BrokerClock
from tests.support.operations import unguarded
from tests.support.waiting import eventually

ZONE = ZoneInfo(f"Etc/GMT{(datetime.datetime.now(datetime.UTC).hour - 14 + 12) % 24 - 12:+}")
"""One in which it is early afternoon."""
TODAY, DAY = datetime.datetime.now(ZONE).date(), datetime.timedelta(1)
HOUR = datetime.timedelta(hours=1)
VERDICT = datetime.timedelta(milliseconds=1)


def at(hour, minute=0, days=0):
    return datetime.datetime.combine(TODAY + days * DAY, datetime.time(hour, minute), ZONE)


def job(estimate="1h", **keys):
    return {"command": "true", "estimate": estimate, **keys}


def add(cluster, name, cron, jobs, **root):
    schedule = {"schedule": {"cron": cron, "timezone": ZONE.key}} if cron else {}
    Schedules(cluster.client).add(cluster.write({"jobs": jobs, **schedule, **root}, name), project="p")


def ahead(cluster, action, name, *paths, date=TODAY):
    assert unguarded(cluster.client.operations.dates).change_ahead(Order(f"{name}@{date}", action, paths))


def runs(cluster, date=TODAY):
    return {run.name: run for run in plan_date(cluster.client, date).runs}


def submit(cluster, name, jobs, date=TODAY, **root):
    return cluster.client.submit(cluster.write({"jobs": jobs, **root}, name), date=date)


@pytest.fixture
def one_slot(cluster):
    return cluster.start({"a": {"max_running": 1}}, config={"resources": {"db": 1}})


def test_tonight_is_predicted_from_limits_waits_clock_times_and_changes_ahead(one_slot):
    cluster = one_slot
    add(cluster, "first", "0 20 * * *", {"j": job("2h"), "extra": job(after="j")})
    add(cluster, "second", "0 21 * * *", {"j": job()}, deadline="22:30")
    waits = {"w": {"wait_for": {"jobnet": "second"}}, "j": job(after="w"), "k": job(after="j", not_before="30:00")}
    add(cluster, "third", "30 21 * * *", waits)
    add(cluster, "tomorrow", "30 5 * * *", {"j": job()})
    ahead(cluster, "skip", "first", "extra")
    plan = json.loads(cluster.jobnet("plan", "--json").stdout)
    times = [[datetime.datetime.fromisoformat(run[key]) for key in ("starts_at", "ends_at")] for run in plan["runs"]]
    assert (plan["date"], plan["ends_at"]) == (str(TODAY), plan["runs"][-1]["ends_at"])
    assert times == [[at(20), at(22)], [at(21), at(23)], [at(21, 30), at(7, 30, days=1)]]
    assert [(run["name"], run["state"], run["late"], run["held"], run["skipped"]) for run in plan["runs"]] == [
        ("first", "planned", False, False, True),
        ("second", "planned", True, False, False),
        ("third", "planned", False, False, False),
    ]
    cluster.client.limit("a", max_running=2)
    assert (runs(cluster)["second"].ends_at, runs(cluster)["second"].late) == (at(22), False)
    assert not cluster.client.runs()


def test_live_jobs_keep_their_slots_their_remaining_time_and_their_order(one_slot):
    cluster, gated = one_slot, one_slot.witness.command("gate")
    older = submit(cluster, "older", {"j": job("2h", command=gated), "next": job(after="j")}, TODAY - DAY)
    started = cluster.await_state(older, "j", "running").started_at
    for name in "zy":
        cluster.await_state(submit(cluster, name, {"j": job()}), "j", "waiting")
    found = runs(cluster)
    assert {name: run.ends_at - started for name, run in found.items()} == {"z": 3 * HOUR, "y": 4 * HOUR}
    assert (found["z"].state, found["z"].outcome) == ("running", "succeeded")
    assert runs(cluster, TODAY - DAY)["older"].ends_at == started + 5 * HOUR


def test_a_job_takes_its_median_time_else_its_estimate_or_is_named(one_slot):
    cluster = one_slot
    earlier = [submit(cluster, "n", {"old": {"command": f"sleep {s}"}}, TODAY - DAY) for s in (0, 0.6, 0.1)]
    times = sorted((own := cluster.wait(run).job("old")).ended_at - own.started_at for run in earlier)
    add(cluster, "n", "0 20 * * *", {"new": job(), "old": job("9h"), "unknown": {"command": "true"}})
    run = runs(cluster)["n"]
    assert (run.ends_at, run.untimed_paths) == (at(21) + times[1], ["unknown"])
    assert "n/unknown" in cluster.jobnet("plan").stdout


def test_a_run_that_needs_a_person_has_no_end_and_says_why(cluster):
    cluster.start({"a": {}, "b": {}})
    add(cluster, "chain", "0 20 * * *", {"w": {"wait_for": {"jobnet": "chain", "date": "previous"}}})
    cluster.wait(submit(cluster, "chain", {"j": {"command": "false"}}, TODAY - DAY))
    add(cluster, "held", "0 20 * * *", {"j": job(), "k": job(after="j")}, deadline="23:00")
    add(cluster, "behind", "0 20 * * *", {"w": {"wait_for": {"jobnet": "held"}}})
    add(cluster, "drained", "0 20 * * *", {"j": job(exec_agent="b")})
    add(cluster, "nowhere", "0 20 * * *", {"j": job(exec_agent="c!x")})
    add(cluster, "paused", "0 20 * * *", {"j": job()})
    add(cluster, "fine", "0 20 * * *", {"w": {"wait_for": {"jobnet": "held", "unit": "j"}}})
    ahead(cluster, "hold", "held", "k")
    cluster.client.drain("b")
    Schedules(cluster.client).pause("paused")
    found = runs(cluster)
    assert {name: run.why for name, run in found.items() if run.stuck and not run.ends_at} == {
        "behind": f"w waits for held@{TODAY}, which does not end.",
        "chain": f"w waits for chain@{TODAY - DAY}, whose run ends failed.",
        "drained": "j needs b, which is drained until `jobnet undrain b`.",
        "held": f"k is held until `jobnet release held@{TODAY} k`.",
        "nowhere": "j needs c, which no agent has ever served.",
    }
    assert (found["held"].held, found["held"].late, found["fine"].ends_at) == (True, True, at(21) + VERDICT)
    assert (found["paused"].paused, found["paused"].starts_at) == (True, None)
    assert plan_date(cluster.client, TODAY).ends_at is None
    cluster.client.pause()
    assert "cluster is paused" in runs(cluster)["fine"].why


def test_a_later_date_waits_for_those_before_it_and_a_far_one_takes_them_as_done(one_slot):
    cluster = one_slot
    jobs = {"w": {"wait_for": {"jobnet": "chain", "date": "previous"}}, "j": job("25h", after="w")}
    add(cluster, "chain", "0 20 * * *", jobs)
    assert runs(cluster, TODAY + DAY)["chain"].ends_at == at(22, days=2) + 2 * VERDICT
    assert runs(cluster, TODAY + 200 * DAY)["chain"].ends_at == at(23, days=201) + 3 * VERDICT
    ahead(cluster, "hold", "chain")
    assert runs(cluster, TODAY + DAY)["chain"].stuck


def test_of_two_runs_that_tick_together_the_one_with_no_wait_gets_the_resource(one_slot):
    cluster, wait = one_slot, {"wait_for": {"jobnet": "a", "date": "previous"}}
    add(cluster, "a", "0 20 * * *", {"w": wait, "j": job(after="w", uses="db")})
    add(cluster, "b", "0 20 * * *", {"j": job(uses="db")})
    assert {name: run.ends_at for name, run in runs(cluster).items()} == {"b": at(21), "a": at(22)}


def test_a_backfill_goes_one_date_at_a_time_and_a_date_runs_once(one_slot):
    cluster, schedules = one_slot, Schedules(one_slot.client)
    cluster.client.limit("a", max_running=5)
    add(cluster, "n", "0 20 * * *", {"j": job(command=cluster.witness.command("gate"))})
    first = schedules.backfill("n", TODAY - 3 * DAY, TODAY - DAY).started[0].id
    started = cluster.await_state(first, "j", "running").started_at
    assert runs(cluster, TODAY - DAY)["n"].ends_at == started + 3 * HOUR
    cluster.witness.open("gate")
    done = cluster.wait(schedules.run("n", date=TODAY, instead=True))
    [run] = plan_date(cluster.client, TODAY).runs
    assert (run.id, run.state, run.ends_at) == (done.id, "succeeded", done.ended_at)
    cluster.client.purge([done.id])
    eventually(lambda: runs(cluster)["n"].id is None)
    assert (runs(cluster)["n"].state, runs(cluster)["n"].starts_at) == ("succeeded", None)


def test_a_poll_takes_one_line_and_the_page_shows_users_text_as_text(one_slot):
    cluster = one_slot
    add(cluster, "poll", "*/10 18-23 * * *", {"j": job("15m", uses="db")}, overlap="skip")
    add(cluster, "night", "0 17 * * *", {"j": job("30m", exec_agent="a!<b>")})
    lines = cluster.jobnet("plan", "--html", "plan.html").stdout.splitlines()
    [row] = [line for line in lines if line.startswith("poll ")]
    assert "36 ticks" in row and f"{at(18):%a %H:%M %Z}" in row and len(row) <= 80
    assert "poll: 18 planned, 18 to be missed." in lines
    assert lines[-1].startswith(f"The batch should end {at(17):%a %H:%M %Z}, with night.")
    page = (cluster.folder / "plan.html").read_text()
    assert "&lt;b&gt;" in page and page.count("<title>poll: ") == 18


@pytest.mark.parametrize("date", ["tonight", "0001-01-01", "9999-12-31"])
def test_a_date_that_makes_no_sense_is_refused(cluster, date):
    done = cluster.jobnet("plan", "--date", date)
    assert done.returncode == 2 and date in done.stderr


def test_an_empty_cluster_has_an_empty_plan(cluster):
    assert "Nothing has run" in cluster.jobnet("plan").stdout


def test_a_tick_that_is_owed_starts_now_and_one_that_was_missed_is_shown(cluster):
    clock = BrokerClock(cluster)
    add(cluster, "owed", "0 16 * * *", {"j": job(exec_agent="a")})
    add(cluster, "paused", "0 16 * * *", {"j": job()})
    Schedules(cluster.client).pause("paused")
    clock.shift(4 * 3600)
    cluster.start_agent("a")
    plan = plan_date(cluster.client, TODAY)
    owed, paused = sorted(plan.runs, key=lambda run: run.name)
    assert (owed.due_at, owed.starts_at, owed.ends_at) == (at(16), plan.made_at, plan.made_at + HOUR)
    assert (paused.state, paused.paused) == ("missed", True)
    assert plan.notes == ["No manager is up. The times hold only if one starts now."]
    cluster.start_manager()
    eventually(lambda: runs(cluster)["owed"].state == "succeeded")
    assert [(run.name, run.state) for run in plan_date(cluster.client, TODAY).runs] == [
        ("paused", "missed"),
        ("owed", "succeeded"),
    ]


def test_a_job_that_overruns_ends_now_and_one_on_an_offline_host_does_not(one_slot):
    cluster = one_slot
    run = submit(cluster, "n", {"j": job("0.001s", command=cluster.witness.command("gate")), "k": job(after="j")})
    cluster.await_state(run, "j", "running")
    plan = plan_date(cluster.client, TODAY)
    assert (plan.ends_at, plan.runs[0].overrunning_paths) == (plan.made_at + HOUR, ["j"])
    cluster.agents["a"].stop()
    eventually(lambda: runs(cluster)["n"].why == "j needs a, which is offline. Start jobnet-agent there.")
