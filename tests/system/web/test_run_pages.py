"""The pages of runs and jobs, in a browser."""

import datetime
import re

import pytest
from playwright.sync_api import expect

from jobnet.model.access import Role
from tests.support.buttons import press
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def cluster(shared_cluster):
    shared_cluster.start({"agent1": {"max_running": 20, "max_waiting": 500}})
    return shared_cluster


def open_dialog(page, button):
    press(page.get_by_role("button", name=button, exact=True))
    return page.get_by_role("dialog")


def confirm(dialog):
    dialog.locator("footer > :last-child").click()


def starts(cluster, run):
    return sorted(start.path for start in cluster.witness.starts if start.run == run)


def failing_once(cluster, also="true"):
    return cluster.witness.command(then=f"! {{ [ $JOBNET_ATTEMPT = 1 ] && {also}; }}")


def ended(cluster, jobs, **root):
    return cluster.wait(cluster.submit(jobs, **root)).id


def test_a_rerun_from_a_groups_page_runs_only_what_failed_in_it_and_says_how_many(cluster, page, visit):
    copies = {"for_each": "1..6", "command": failing_once(cluster, "[ $JOBNET_ITEM -gt 3 ]")}
    run = ended(cluster, {"load": copies, "apart": {"command": failing_once(cluster)}})
    cluster.client.mark(run, "load[4]", "succeeded", "it was fine")
    before = starts(cluster, run)
    visit(f"/runs/{run}?path=load")

    dialog = open_dialog(page, "Rerun")
    expect(dialog).to_contain_text("2 jobs will run: load[5] and load[6]. None of them had succeeded.")
    dialog.get_by_label("Run every job").check()
    expect(dialog).to_contain_text(re.compile(r"6 jobs will run: .* 4 of them had succeeded\."))
    dialog.get_by_label("Run every job").uncheck()
    expect(dialog).to_contain_text("2 jobs will run")
    assert cluster.client.summary(run).has_ended
    confirm(dialog)

    expect(page.locator(".title .state")).to_have_text("succeeded")
    assert starts(cluster, run) == sorted([*before, "load[5]", "load[6]"])
    assert "it was fine" in cluster.client.status(run).job("load[4]").message


def test_a_rerun_is_refused_once_a_colleague_has_done_it(cluster, page, visit):
    run = ended(cluster, {"pay": {"command": failing_once(cluster)}})
    visit(f"/runs/{run}?path=pay")
    dialog = open_dialog(page, "Rerun")
    expect(dialog).to_contain_text("1 job will run")
    cluster.client.rerun(run)
    expect(page.locator(".title .state")).to_have_text("succeeded")

    confirm(dialog)
    expect(dialog.get_by_role("alert")).to_contain_text("has changed since you saw it")
    expect(dialog.get_by_role("alert")).to_contain_text("It is now succeeded (attempt 2)")
    assert starts(cluster, run) == ["pay", "pay"]


def test_a_stale_kill_spares_even_the_jobs_that_wait_on_their_host(cluster, web):
    command = f"[ $JOBNET_ATTEMPT = 1 ] && exit 1; {cluster.witness.command('stale kill')}"
    run = ended(cluster, {"job": {"for_each": "1..21", "command": command}})
    seen = web.api.get(f"/api/runs/{run}/why").json()["stamp"]
    cluster.client.rerun(run)
    cluster.await_counts(run, running=20, waiting=1)

    answer = web.api.post(f"/api/runs/{run}/kill", json={"seen": seen})
    assert (answer.status_code, "It is now running" in answer.text) == (409, True)
    cluster.witness.open("stale kill")
    assert cluster.wait(run).counts == {"succeeded": 21}

    answer = web.api.post("/api/purge", json={"runs": [run], "seen": seen})
    assert (answer.status_code, "has changed" in answer.text) == (409, True)
    seen = web.api.get(f"/api/runs/{run}/why").json()["stamp"]
    assert web.api.post("/api/purge", json={"runs": [run], "seen": seen}).status_code == 200


def test_a_stale_release_of_a_coming_date_leaves_a_colleagues_skip(cluster, web, page, visit):
    date = datetime.date.today() + datetime.timedelta(5)
    rule = {"cron": f"0 2 {date.day} * *", "timezone": "UTC"}
    web.api.post("/api/schedules?name=coming", json={"schedule": rule, "jobs": {"a": {"command": "true"}}})
    cluster.client.hold(f"coming@{date}")
    visit(f"/runs/coming@{date}")
    dialog = open_dialog(page, "Release")
    cluster.client.skip(f"coming@{date}")
    confirm(dialog)
    expect(dialog.get_by_role("alert")).to_contain_text("has changed since you saw it")
    assert cluster.client.planned(f"coming@{date}").skipped


def test_a_stale_resume_does_not_end_a_later_pause(cluster, page, visit):
    cluster.client.pause()
    try:
        visit("/runs")
        dialog = open_dialog(page, "Resume")
        cluster.client.resume()
        cluster.client.pause()
        confirm(dialog)
        expect(dialog.get_by_role("alert")).to_contain_text("The pause has changed since you saw it")
        assert cluster.client.health().paused
    finally:
        cluster.client.resume()


def test_a_hold_whose_turn_has_not_come_does_not_stop_a_run(cluster):
    retried = {"command": "false", "retry": {"times": 1, "delay": "1h"}}
    run = cluster.submit({"etl": retried, "send": {"after": "etl", "hold": True, "command": "true"}})
    eventually(lambda: "Waits for retry" in cluster.client.why(run, "etl")[0])
    assert cluster.client.operations.runs.held([cluster.client.summary(run)]) == set()
    cluster.client.kill(run)


def test_a_job_in_a_skipped_jobnet_is_kept_back_as_long_as_that_is(cluster, web):
    run = ended(cluster, {"etl": {"command": "false"}, "send": {"after": "etl", "jobs": {"a": {"command": "true"}}}})
    assert "Nothing keeps it back" not in web.api.get(f"/runs/{run}").text
    cluster.client.mark(run, "etl", "succeeded", "It had loaded.")
    assert "Nothing keeps it back" in web.api.get(f"/runs/{run}").text


def test_a_run_says_what_it_needs_after_a_mark_and_when_a_hold_stops_it(cluster, page, visit):
    jobs = {"etl": {"command": "false"}, "report": {"after": "etl", "command": "true"}}
    run = ended(cluster, jobs | {"send": {"after": "report", "hold": True, "command": "true"}}, name="marked")
    visit(f"/runs/{run}?path=etl")
    dialog = open_dialog(page, "Mark")
    dialog.get_by_label("What you found").fill("It had loaded.")
    confirm(dialog)
    expect(page.locator(".title .state")).to_have_text("succeeded")

    page.get_by_role("link", name="marked").click()
    expect(page.locator(".summary")).to_contain_text("report did not run. Rerun to go on.")
    expect(page.locator("#jobs")).not_to_contain_text("because etl failed")
    confirm(open_dialog(page, "Rerun"))
    expect(page.locator(".summary")).to_contain_text("Stopped by a hold. To go on, release send.")
    page.get_by_role("link", name="All its runs").click()
    expect(page.locator("tbody .status")).to_have_text("running held")
    page.go_back()

    page.locator(".summary").get_by_role("link", name="send").click()
    dialog = open_dialog(page, "Priority")
    dialog.get_by_label("Priority").fill("7")
    confirm(dialog)
    expect(page.locator(".facts")).to_contain_text("Priority 7")
    confirm(open_dialog(page, "Skip"))
    expect(page.locator(".title .state")).to_have_text("bypassed")
    assert cluster.wait(run).state == "succeeded"


def test_every_attempt_can_be_reached_and_an_earlier_one_says_that_it_is(cluster, page, visit):
    command = "echo try $JOBNET_ATTEMPT; [ $JOBNET_ATTEMPT -gt 52 ]"
    run = ended(cluster, {"flaky": {"command": command, "retry": {"times": 51, "delay": "0s"}}})
    visit(f"/runs/{run}?path=flaky")
    page.locator("#attempts").get_by_role("link", name="Next").click()
    page.get_by_role("link", name="Attempt 1", exact=True).click()
    expect(page.get_by_label("Output", exact=True)).to_have_text("try 1")
    expect(page.locator(".earlier")).to_contain_text(
        re.compile(r"attempt 1: failed.*Show the latest, attempt 52", re.S)
    )

    confirm(open_dialog(page, "Rerun"))
    expect(page.locator(".title .state")).to_have_text("succeeded")
    expect(page.get_by_label("Output", exact=True)).to_have_text("try 53")
    expect(page.locator(".earlier")).to_have_count(0)


def test_a_failed_attempts_bar_leads_to_that_attempt(cluster, page, visit):
    command = "echo try $JOBNET_ATTEMPT; sleep 0.2; [ $JOBNET_ATTEMPT = 2 ]"
    run = ended(cluster, {"flaky": {"command": command, "retry": {"times": 1, "delay": "0s"}}})
    visit(f"/runs/{run}")
    # The middle of the link may be on the dashes of a wait before the bar.
    page.locator(".tl").get_by_role("link", name="failed").first.locator("rect").click()
    expect(page.get_by_label("Output", exact=True)).to_have_text("try 1")
    expect(page.locator(".earlier")).to_contain_text("attempt 1: failed")


def test_every_action_and_every_copy_can_be_reached(cluster, page, visit):
    run = cluster.submit({"shard": {"for_each": "1..201", "jobs": {"a": {"command": "true"}}}}, hold=True)
    for number in range(25):
        cluster.client.skip(run, f"shard[{number + 1}]", note=f"note {number + 1}.")
    visit(f"/runs/{run}")
    expect(page.get_by_role("list", name="Actions taken").get_by_role("listitem")).to_have_count(25)

    page.goto(f"/runs/{run}?path=shard")
    page.locator("#units").get_by_role("link", name="Next").click()
    page.locator("#units").get_by_role("link", name="201").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("shard[201]")


def test_the_list_of_failed_jobs_stays_in_view_once_the_timeline_has_come(cluster, page, visit):
    run = ended(cluster, {f"job{number}": {"command": f"[ {number} != 55 ]"} for number in range(60)})
    page.set_viewport_size({"width": 1280, "height": 600})
    visit(f"/runs/{run}")
    page.get_by_role("link", name="1 failed", exact=True).click()
    expect(page.locator("#jobs")).to_contain_text("only failed")
    expect(page.locator(".tl")).to_be_visible()
    expect(page.locator("#jobs").get_by_role("link", name="job55")).to_be_in_viewport()


def test_a_run_shows_that_the_host_of_its_jobs_is_offline(cluster, page, visit):
    agent = cluster.start_agent("far")
    run, healthy = cluster.submit_gated(2, "far", "offline"), cluster.submit_gated(1, "agent1", "offline")
    cluster.await_counts(run, running=2)
    cluster.await_counts(healthy, running=1)
    agent.stop()
    eventually(lambda: not cluster.client.host("far").online)

    visit("/runs")
    expect(page.get_by_role("row").filter(has_text=run)).to_contain_text("2 jobs offline")
    expect(page.get_by_role("row").filter(has_text=healthy)).not_to_contain_text("offline")
    page.goto(f"/runs/{run}")
    expect(page.locator(".summary")).to_contain_text("far is offline, with 2 jobs of this run")
    page.locator("#jobs").get_by_role("link", name="job[1]").click()
    expect(page.locator(".title").get_by_role("link", name="host offline")).to_have_attribute("href", "/hosts/far")
    cluster.witness.open("offline")
    agent.start()
    assert cluster.wait(run).state == "succeeded"


def test_all_its_runs_leaves_out_a_jobnet_whose_name_only_contains_the_runs(cluster, page, visit):
    run = ended(cluster, {"a": {"command": "true"}}, name="close")
    ended(cluster, {"a": {"command": "true"}}, name="late-close")
    visit(f"/runs/{run}")
    page.get_by_role("link", name="All its runs").click()
    page.get_by_label("State").select_option("succeeded")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url(re.compile("state=succeeded"))
    expect(page.locator(".runs .name a")).to_have_text(["close"])


def test_a_job_shows_its_other_runs_and_is_rerun_on_the_latest_version(cluster, web, page, visit):
    def store(command):
        web.api.post("/api/schedules?name=ledger", json={"jobs": {"post": {"command": command}}}).raise_for_status()

    store("[ $JOBNET_DATE != 2026-01-12 ]")
    for day in range(1, 13):
        run = cluster.wait(
            web.api.post("/api/schedules/ledger/run", params={"date": f"2026-01-{day:02}"}).json()["id"]
        ).id
    store("echo mended")
    visit(f"/runs/{run}?path=post")
    expect(page.locator(".facts")).to_contain_text(re.compile(r"2026-01-12.*Version 1 version 2 is stored", re.S))
    newest = page.locator("#past").get_by_role("row", name="2026-01-11")
    expect(newest.locator("[data-label=Memory]")).to_contain_text("B")
    expect(newest.locator("[data-label=CPU]")).to_contain_text("s")
    page.locator("#past").get_by_role("link", name="Next").click()
    expect(page.locator("#past .name")).to_have_text(["2026-01-02", "2026-01-01"])

    dialog = open_dialog(page, "Rerun")
    dialog.get_by_label("Use the latest version").check()
    expect(dialog).to_contain_text("With version 2 in place of version 1. Changed: the command of post")
    assert cluster.client.summary(run).version == 1
    confirm(dialog)
    expect(page.get_by_label("Output", exact=True)).to_have_text("mended")
    expect(page.locator(".facts")).not_to_contain_text("is stored")


@pytest.mark.parametrize(
    ("role", "buttons", "boxes"),
    [("viewer", [], 0), ("operator", ["Rerun"], 1), ("deployer", ["Rerun"], 2), ("admin", ["Rerun", "Purge"], 2)],
)
def test_a_run_offers_only_the_actions_that_a_role_may_take(cluster, web, page, visit, role, buttons, boxes):
    def store(command):
        web.api.post(f"/api/schedules?name=for-{role}", json={"jobs": {"a": {"command": command}}}).raise_for_status()

    store("false")
    run = cluster.wait(web.api.post(f"/api/schedules/for-{role}/run").json()["id"]).id
    store("true")
    visit(f"/runs/{run}", cluster.client.operations.tokens.add(role, Role(role)))
    expect(page.locator(".facts")).to_contain_text("version 2 is stored")
    expect(page.locator(".action > button")).to_have_text(buttons)
    if buttons:
        dialog = open_dialog(page, "Rerun")
        expect(dialog).to_contain_text("1 job will run")
        expect(dialog.get_by_role("checkbox")).to_have_count(boxes)
