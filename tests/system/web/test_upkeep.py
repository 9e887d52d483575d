"""Health, pausing, purging and retiring, through the API and on the pages."""

import re

from playwright.sync_api import expect

from jobnet.broker.keys import HostKey
from tests.support.buttons import press
from tests.support.web_server import READ_TOKEN, http


def confirm(page, button):
    press(page.get_by_role("button", name=button, exact=True))
    page.get_by_role("dialog").get_by_role("button", name=button, exact=True).click()


def test_the_api_looks_after_the_cluster_only_with_the_full_token(cluster, web):
    cluster.start({"agent1": {}, "old": {}})
    run = cluster.wait(cluster.submit({"job": {"command": "true"}})).id
    cluster.agents["old"].stop()
    changes = {"/api/pause": None, "/api/resume": None, "/api/purge": {"runs": [run]}, "/api/hosts/old/retire": None}

    with http(web.url, READ_TOKEN) as reader:
        assert {reader.post(route, json=body).status_code for route, body in changes.items()} == {403}
        assert reader.get("/api/health").json()["hosts"] == 2
    for body in [{}, {"older_than": "7"}, {"run": run}]:
        assert web.api.post("/api/purge", json=body).status_code == 400
    for route, body in changes.items():
        assert web.api.post(route, json=body).json().keys() == {"message"}
        assert web.api.get("/api/health").json()["paused"] == (route == "/api/pause")
    assert cluster.client.runs() == []


def test_every_page_tells_of_a_pause_and_of_a_host_in_trouble(cluster, web):
    cluster.start({"agent1": {}, "sick": {}})
    run = cluster.wait(cluster.submit({"job": {"command": "true", "shell": "bash -eu", "nice": 5}})).id
    cluster.agents["sick"].stop()
    cluster.redis.client.hset(HostKey.AGENT.of("sick"), mapping={"trouble": "<b>No room.", "warning": "<i>A stray."})
    cluster.client.pause()

    addresses = ["/runs", "/hosts", "/schedules", "/health", f"/runs/{run}", f"/runs/{run}?path=job"]
    pages = [web.api.get(address).text for address in addresses]

    for page in pages:
        assert "paused the cluster" in page and "&lt;b&gt;No room." in page
    assert '<a href="/health">And ' in pages[0] and "&lt;i&gt;A stray." in pages[1] and "&lt;i&gt;A stray." in pages[3]
    assert "<b>It starts no jobs.</b> &lt;b&gt;No room." in pages[1]
    assert "run by <code>bash -eu</code>, at nice 5" in pages[-1]
    assert re.search(r'data-label="CPU">[\d.]+s<.*\n.*data-label="Memory">[\d.]+ [KM]iB<', pages[-1])


def test_an_operator_pauses_resumes_retires_and_purges_in_a_browser(cluster, page, visit):
    cluster.start({"agent1": {}, "old": {}})
    run = cluster.wait(cluster.submit({"job": {"command": "true"}})).id
    visit("/health")
    expect(page.locator(".title")).to_contain_text("nothing needs a person")
    confirm(page, "Pause")
    expect(page.get_by_role("list", name="Problems")).to_contain_text("web paused the cluster")

    page.get_by_role("link", name="Hosts").click()
    confirm(page, "Resume")
    expect(page.locator("main .banner")).to_have_count(0)
    cluster.agents["old"].stop()
    confirm(page, "Retire")
    expect(page.get_by_role("region", name="old")).to_have_count(0)

    page.goto(f"/runs/{run}")
    expect(page.locator(".facts time")).to_have_text(re.compile(r"\d\d:\d\d\S* [A-Z]{2}"))
    confirm(page, "Purge")
    expect(page.get_by_role("heading", name="No runs yet")).to_be_visible()
