import shutil

import pytest

from tests.support.waiting import PATIENCE_S
from tests.support.web_server import TOKEN, Web


@pytest.fixture
def web(cluster):
    server = Web(cluster)
    with server.api:
        yield server


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "These tests need Chromium: apt-get install chromium"
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, web):
    """Fails the test if a script fails, the content security policy is broken, or anything comes from elsewhere."""
    faults = []
    with browser.new_context(base_url=web.url) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_S * 1000)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda asked: asked.url.startswith(("data:", web.url)) or faults.append(asked.url))
        yield page
    assert not faults


@pytest.fixture
def visit(page):
    """Goes to an address, by way of the sign-in form."""

    def visit(address, token=TOKEN):
        page.goto(address)
        page.get_by_label("Token").fill(token)
        page.get_by_label("Your name").fill("ops")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Sign out").wait_for()

    return visit
