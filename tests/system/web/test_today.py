"""The first page, in a browser. Jobs wait at gates and have long estimates, so nothing depends on speed."""

import datetime

import pytest
from playwright.sync_api import expect

from jobnet.client.schedules import Schedules
from jobnet.errors import JobnetError
from jobnet.model.access import Caller, Role
from jobnet_manager.ui.web.predictor import plan_date_apart
from tests.support.afternoon import DAY, TODAY, ZONE, add_schedule
from tests.support.buttons import press
from tests.support.waiting import eventually
from tests.support.web_server import READ_TOKEN


def job(estimate="1h", **keys):
    return {"job": {"command": "true", "estimate": estimate, **keys}}


def submit(cluster, name, command, date=TODAY):
    return cluster.client.submit(cluster.write({"jobs": {"job": {"command": command}}}, name), date=date)


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))


def act(page, place, label):
    press(place.get_by_role("button", name=label))
    page.get_by_role("dialog").get_by_role("button", name=label).click()


def await_stamp(cluster, page, name, date):
    """A prediction can show a change before the buttons have its stamp, and until then their orders are refused."""
    stamp = cluster.client.planned(f"{name}@{date}").stamp
    eventually(lambda: stamp in row(page, name).inner_html())


@pytest.fixture(scope="module")
def night(shared_cluster):
    cluster = shared_cluster.start({"a": {"max_running": 4}})
    add_schedule(cluster, "close", "0 20 * * *", job("2h"))
    add_schedule(cluster, "ledger", "30 20 * * *", {"w": {"wait_for": {"jobnet": "close"}}} | job(after="w"))
    add_schedule(cluster, "rebuild", "0 21 * * *", job("2h"), deadline="22:30")
    add_schedule(cluster, "export", "0 22 * * *", job(exec_agent="nowhere"))
    for name, command, date in (
        ("broken", "exit 3", TODAY),
        ("mended", "exit 3", TODAY - DAY),
        ("mended", "true", TODAY - DAY),
        ("left-failed", "exit 3", TODAY - DAY),
    ):
        cluster.wait(submit(cluster, name, command, date))
    cluster.await_state(submit(cluster, "slow", cluster.witness.command("gate"), TODAY - DAY), "job", "running")
    return cluster


def test_it_shows_what_needs_a_person_and_then_the_night_past_and_predicted(night, page, visit):
    visit("/")
    expect(page.get_by_role("heading", level=1)).to_contain_text(str(TODAY))
    expect(page.get_by_role("list", name="Needs attention").get_by_role("listitem")).to_contain_text(
        ["broken", "export job needs nowhere", "rebuild It misses its deadline"]
    )
    expect(page.get_by_role("region", name="From other dates").get_by_role("link")).to_have_text(
        ["left-failed", "slow"]
    )
    expect(page.locator("main")).to_contain_text("1 of 1 host online")
    expect(row(page, "ledger")).to_contain_text("20:30 – 23:00")
    bars = {name: row(page, name).locator("rect").first.bounding_box() for name in ("broken", "close", "rebuild")}
    assert bars["broken"]["x"] < bars["close"]["x"]
    assert bars["rebuild"]["x"] == pytest.approx(bars["close"]["x"] + bars["close"]["width"] / 2, abs=2)
    row(page, "close").get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("close")


def test_a_coming_date_is_held_released_and_skipped_and_the_prediction_follows(night, page, visit):
    visit("/")
    page.get_by_role("link", name="The day after").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(str(TODAY + DAY))
    act(page, row(page, "close"), "Hold")
    expect(row(page, "ledger")).to_contain_text("blocked")
    assert night.client.planned(f"close@{TODAY + DAY}").held
    await_stamp(night, page, "close", TODAY + DAY)

    act(page, page.get_by_role("list", name="Needs attention"), "Release")
    expect(row(page, "ledger")).to_contain_text("20:30 – 23:00")
    await_stamp(night, page, "close", TODAY + DAY)
    act(page, row(page, "close"), "Skip")
    expect(row(page, "ledger")).to_contain_text("20:30 – 21:30")
    assert night.client.planned(f"close@{TODAY + DAY}").skipped
    page.get_by_role("link", name="Back to today").click()
    expect(row(page, "ledger")).to_contain_text("20:30 – 23:00")


def test_a_viewer_is_offered_no_action_and_a_bad_date_is_explained(night, page, visit):
    visit("/", READ_TOKEN)
    expect(row(page, "close")).to_contain_text("planned")
    expect(page.locator("main .action")).to_have_count(0)
    assert page.goto("/?date=soon").status == 400
    expect(page.locator("main")).to_contain_text('"soon"')


def test_a_token_for_one_project_is_not_shown_what_was_predicted_for_others(night, page, visit):
    far = TODAY + 9 * DAY
    Schedules(night.client).add(
        night.write({"schedule": {"cron": f"0 23 {far.day} * *", "timezone": ZONE.key}, "jobs": job()}, "own"),
        project="q",
    )
    visit(f"/?date={far}")
    expect(page.locator("main")).to_contain_text("cannot end without a person")
    page.goto("about:blank")  # An open page reloads once someone else signs in, which would cut the next visit short.
    visit(f"/?date={far}", night.client.operations.tokens.add("q", Role.VIEWER, ["q"]))
    expect(page.locator(".headline")).to_contain_text("with own.")
    expect(page.locator(".plan .name a")).to_have_text(["own"])
    assert not any(name in page.content() for name in ("ledger", "export", "left-failed", str(TODAY - DAY)))
    assert page.goto("/schedule?name=ledger").status == 404


def test_a_new_cluster_says_what_to_do_and_then_shows_runs_that_have_no_schedule(cluster, page, visit):
    visit("/")
    expect(page.locator("main")).to_contain_text("Nothing is planned yet")
    expect(page.get_by_role("alert").filter(has_text="No manager is up")).to_be_visible()
    for number in range(52):
        submit(cluster, f"net{number}", "true", datetime.date(2027, 3, 31))
    page.goto("/?date=2027-03-31")
    expect(page.locator(".plan tbody tr")).to_have_count(50)
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".plan tbody tr")).to_have_count(2)
    page.get_by_label("Name").fill("NET51")
    page.get_by_label("Name").press("Enter")
    expect(page.locator(".plan tbody tr")).to_have_count(1)
    expect(page.locator(".plan tbody tr")).to_contain_text(["net51"])


def test_a_large_night_is_predicted_by_another_process_within_the_callers_projects(cluster, web):
    cluster.start({"a": {}})
    large = {"jobs": {"all": {"for_each": "1..5001", "hold": True, "command": "true"}}}
    for project in ("q", "other"):
        cluster.client.submit(cluster.write(large, f"of-{project}"), date=TODAY, project=project)
    limited = cluster.client.acting_as(Caller("q", projects=("q",)))
    assert [run.name for run in plan_date_apart(limited, TODAY).runs] == ["of-q"]
    eventually(lambda: "2 runs cannot end without a person" in web.api.get(f"/?date={TODAY}").text)
    cluster.redis.kill()
    with pytest.raises(JobnetError, match="broker"):
        plan_date_apart(cluster.client, TODAY)
