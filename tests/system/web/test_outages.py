import re
import time

from playwright.sync_api import expect

from tests.support.processes import BIN, Service
from tests.support.waiting import eventually
from tests.support.web_server import READ_TOKEN, TOKEN, announced_url, http


def test_an_open_page_outlasts_a_restart_of_jobnet_up(browser, folder, kept_port):
    command = [BIN / "jobnet", "up", "--listen", f"127.0.0.1:{kept_port}"]
    up = Service(command, folder / "up.log", {"XDG_DATA_HOME": str(folder), "TMPDIR": str(folder)}).start()
    try:
        with browser.new_context(base_url=announced_url(up)) as context:
            page, token = context.new_page(), re.search(r"the token (\w+)", up.log)[1]
            page.goto("/runs")
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            page.get_by_label("Name or id").fill("half typed")
            page.wait_for_load_state()  # The server must not stop before the page has its scripts.
            assert up.stop() == 0
            expect(page.locator("#trouble")).to_contain_text("out of date")

            up.start()
            eventually(lambda: up.log.count(f"the token {token}\n") == 2)
            http(announced_url(up), token).post("/api/runs?name=afterwards", json={"jobs": {"a": {"command": "true"}}})
            expect(page.get_by_role("link", name="afterwards")).to_be_visible()
            expect(page.locator("#trouble")).to_be_hidden()
            expect(page.get_by_label("Name or id")).to_have_value("half typed")
            assert (folder / "jobnet" / "web.token").stat().st_mode & 0o777 == 0o600
    finally:
        up.stop()


def test_a_frozen_server_is_told_of_within_ten_seconds_with_the_pages_age_and_an_action_gives_up(web, page, visit):
    page.clock.install(time=time.time() - 3600)
    page.clock.pause_at(time.time())  # So no answer is on its way when the server freezes.
    visit("/health")
    page.get_by_role("button", name="Pause").click()
    web.freeze()
    try:
        page.get_by_role("dialog").get_by_role("button", name="Pause").click()
        page.clock.run_for(10_000)
        expect(page.get_by_role("dialog")).to_contain_text("may or may not have happened")
        expect(page.locator("#trouble")).to_contain_text(re.compile(r"does not answer.*What it shows is \d+ s old"))
        expect(page.get_by_role("main")).to_have_css("opacity", "1")
    finally:
        web.thaw()
    page.clock.resume()
    expect(page.locator("#trouble")).to_be_hidden()


def test_a_page_says_that_the_broker_is_away_and_recovers_without_losing_what_was_typed(cluster, web, page, visit):
    visit("/runs")
    expect(page.get_by_role("main")).to_contain_text("No manager is up")
    page.get_by_label("Name or id").fill("half typed")
    cluster.redis.stop()
    expect(page.locator("#trouble")).to_contain_text(re.compile("The broker is away.*out of date.* s old"))
    other = page.context.new_page()
    other.goto("/hosts")
    expect(other.get_by_role("heading", level=1)).to_have_text("The broker is away")
    stranger = http(web.url).post("/sign-in", data={"token": TOKEN})
    assert (stranger.status_code, "The broker is away" in stranger.text) == (503, True)
    assert str(cluster.folder) in web.log and str(cluster.folder) not in stranger.text + other.content()
    assert "jobnet_broker_up 0" in http(web.url, READ_TOKEN).get("/metrics").text

    cluster.redis.start()
    cluster.submit({"job": {"command": "true"}}, name="afterwards")
    expect(page.get_by_role("link", name="afterwards")).to_be_visible()
    expect(page.locator("#trouble")).to_be_hidden()
    expect(page.get_by_label("Name or id")).to_have_value("half typed")
    expect(page.get_by_label("Name or id")).to_be_focused()
    expect(other.get_by_role("heading", level=1)).to_have_text("Hosts")

    cluster.redis.client.config_set("maxmemory", 1)
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").wait_for()
    page.wait_for_load_state()
    visit("/health")
    expect(page.get_by_role("list", name="Problems")).to_contain_text("maxmemory")
    cluster.redis.client.config_set("maxmemory", 0)
