"""The list of schedules and a schedule's page, in a browser. Each test has schedules of its own on one cluster."""

import re
import time

import pytest
from playwright.sync_api import expect

from jobnet.client.schedules import Schedules
from tests.support.afternoon import DAY, TODAY, ZONE, add_schedule
from tests.support.broker_clock import BrokerClock
from tests.support.buttons import press
from tests.support.waiting import eventually
from tests.support.web_server import READ_TOKEN

QUICK = {"job": {"command": "true"}}
TONIGHT = "0 22 * * *"


@pytest.fixture(scope="module")
def estate(shared_cluster):
    return shared_cluster.start()


def open_schedule(page, visit, name):
    visit("/schedules")
    page.get_by_role("link", name=name, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def act(page, label, verb=None, **fields):
    press(page.locator("main").get_by_role("button", name=label))
    dialog = page.get_by_role("dialog")
    for name, value in fields.items():
        dialog.locator(f"[name={name}]").fill(str(value))
    dialog.get_by_role("button", name=verb or label).click()
    return dialog


def day(page, date, word):
    return page.get_by_role("link", name=f"{date.day} {date:%B %Y}: {word}", exact=True)


def toast(page):
    return page.locator("#toast")


@pytest.mark.parametrize(
    ("overlap", "words", "state"), [("skip", "was skipped", "skipped"), ("queue", "has not started yet", "pending")]
)
def test_run_now_takes_a_date_and_says_what_really_happened(estate, page, visit, overlap, words, state):
    name = f"will-{overlap}"
    add_schedule(estate, name, None, {"job": {"command": estate.witness.command("gate")}}, overlap=overlap)
    visit(f"/schedules?name={name}")
    act(page, "Run now", "Run", date="2026-03-30")
    expect(toast(page)).to_contain_text(f"Started {name} for 2026-03-30.")
    expect(page.get_by_role("row", name=name)).to_contain_text("for 2026-03-30")

    act(page, "Run now", "Run", date="2026-03-31")
    expect(toast(page)).to_contain_text(f"{name} for 2026-03-31 {words}")
    second, first = estate.client.runs(name=name)
    assert (second.date, second.state) == ("2026-03-31", state)
    expect(toast(page)).to_contain_text(first.id)
    toast(page).get_by_role("link").click()
    expect(page).to_have_url(re.compile(f"/runs/{second.id}$"))


def test_a_date_whose_tick_is_to_come_is_refused_in_the_dialogs_own_words(estate, page, visit):
    add_schedule(estate, "daily", TONIGHT, QUICK)
    open_schedule(page, visit, "daily")
    dialog = act(page, "Run now", "Run")
    expect(dialog.get_by_role("alert")).to_contain_text("Choose “In place of its tick” to run it now")
    assert not estate.client.runs(name="daily")
    dialog.get_by_label("In place of its tick").check()
    dialog.get_by_role("button", name="Run").click()
    expect(day(page, TODAY, "succeeded")).to_be_visible()

    refusal = act(page, "Run now", "Run").get_by_role("alert")
    expect(refusal).to_contain_text("to run that again, or choose “Once more” to start another.")


def test_a_backfill_fills_the_calendar_and_the_durations(estate, page, visit):
    add_schedule(estate, "filled", TONIGHT, {"job": {"command": f'test "$JOBNET_DATE" != {TODAY - 2 * DAY}'}})
    estate.client.skip(f"filled@{TODAY - 3 * DAY}")
    estate.client.skip(f"filled@{TODAY + DAY}")
    estate.client.hold(f"filled@{TODAY + 2 * DAY}")
    open_schedule(page, visit, "filled")
    act(page, "Backfill", first=TODAY - 3 * DAY, last=TODAY)
    expect(toast(page)).to_contain_text(re.compile(f"Queued 2 runs .* Left out.*{TODAY - 3 * DAY}.*{TODAY}"))
    for days, word in enumerate(["bypassed", "failed", "succeeded", "planned", "to be skipped", "held"], -3):
        expect(day(page, TODAY + days * DAY, word)).to_be_visible()
    expect(page.locator(".durations rect")).to_have_count(2)
    day(page, TODAY - 2 * DAY, "failed").click()
    expect(page).to_have_url(re.compile(f"/runs/{estate.client.summary(f'filled@{TODAY - 2 * DAY}').id}$"))


def test_all_its_runs_are_its_own(estate, page, visit):
    for name in ("close", "late-close"):
        add_schedule(estate, name, None, QUICK)
        estate.client.operations.dates.run(name)
    open_schedule(page, visit, "close")
    page.get_by_role("link", name="All its runs").click()
    expect(page.locator("tbody .name > a")).to_have_text(["close"])


def test_every_miss_that_is_kept_can_be_reached_and_last_nights_can_be_run(cluster, page, visit):
    clock = BrokerClock(cluster)
    add_schedule(cluster, "often", "* * * * *", QUICK)
    cluster.client.operations.schedules.pause("often")
    add_schedule(cluster, "strict", None, QUICK, schedule={"cron": TONIGHT, "timezone": ZONE.key, "catch_up": "none"})
    clock.shift(24 * 3600)
    manager = cluster.start_manager()
    eventually(lambda: cluster.client.operations.schedules.get("often").missed >= 1440)
    eventually(lambda: cluster.client.operations.schedules.get("strict").missed)
    manager.stop()  # So that no new miss moves the others from page to page.
    visit("/schedules")
    page.get_by_role("link", name=re.compile(r"1,44\d missed")).click()
    misses, ticks = page.get_by_role("region", name="Missed ticks"), set()
    for number in range(1, 6):
        if ticks:
            misses.get_by_role("link", name="Next").click()
        expect(misses).to_contain_text(f"Page {number}")
        ticks.update(misses.locator("tbody td:first-child").all_text_contents())
    assert len(ticks) == 100
    expect(misses).to_contain_text("The calendar has the dates of earlier ones.")

    page.goto("/")
    page.get_by_role("region", name="From other dates").get_by_role("link", name="strict").click()
    expect(day(page, TODAY, "missed (manager away)")).to_be_visible()
    act(page, "Run now", "Run")
    expect(toast(page)).to_contain_text(f"strict for {TODAY} is stored, and has not started")
    page.goto("/")
    expect(page.get_by_role("region", name="From other dates")).not_to_contain_text("missed")


@pytest.mark.parametrize("name", ["..", "a@b 50%25 #1?x=<i>&\\月"])
def test_a_name_that_is_awkward_in_an_address_has_a_page_whose_buttons_work(estate, page, visit, name):
    add_schedule(estate, name, TONIGHT, QUICK)
    open_schedule(page, visit, name)
    act(page, "Pause")
    expect(page.locator(".title")).to_contain_text("paused by")
    act(page, "Resume")
    expect(toast(page)).to_have_text(f"Resumed {name}.")
    day(page, TODAY + DAY, "planned").click()
    act(page, "Hold")
    eventually(lambda: estate.client.planned(f"{name}@{TODAY + DAY}").held)
    page.go_back()
    act(page, "Run early", "Run early")
    expect(day(page, TODAY, "succeeded")).to_be_visible()


def test_each_version_has_its_source_and_what_it_changed(estate, page, visit):
    for word in ("one", "<b>two"):
        Schedules(estate.client).add(estate.write(f"jobs:\n  job:\n    command: echo {word}\n", "edited"), project="p")
    visit("/schedule?name=edited", READ_TOKEN)
    expect(page.locator("del")).to_have_text("-    command: echo one")
    expect(page.locator("ins")).to_have_text("+    command: echo <b>two")
    expect(page.locator("main .action")).to_have_count(0)
    page.get_by_role("list", name="Versions").get_by_role("link", name="Version 1").click()
    expect(page.locator("pre")).to_have_text("jobs: job: command: echo one")
    assert page.goto("/schedule?name=edited&version=3").status == 404
    assert page.goto("/schedule?name=edited&date=0001-01-01").status == 400


def test_a_schedule_that_starts_on_files_shows_its_watch_and_runs_one(estate, page, visit):
    (inbox := estate.folder / "inbox").mkdir()
    (file := inbox / "old.csv").touch()
    later = time.time() + 0.05  # A file from the moment of the deploy counts as new.
    eventually(lambda: time.time() > later)
    on_file = {"host": "agent1", "glob": f"{inbox}/*.csv", "existing": "ignore", "settle": "1s"}
    add_schedule(estate, "feed", None, QUICK, schedule={"on_file": on_file, "timezone": ZONE.key})
    open_schedule(page, visit, "feed")
    expect(page.locator("#files")).to_contain_text("1 last seen on agent1")
    eventually(lambda: estate.client.operations.schedules.why("feed", str(file)).state == "ignored")
    page.get_by_label("A file's whole path").fill("/elsewhere/a.csv")
    page.get_by_label("A file's whole path").press("Enter")
    expect(page.locator("#files")).to_contain_text(
        estate.client.operations.schedules.why("feed", "/elsewhere/a.csv").message
    )
    act(page, "Run a file", "Run", file=file)
    expect(toast(page)).to_contain_text(f"feed for {TODAY}")
    assert [run.file for run in estate.client.runs(name="feed")] == [str(file)]
