"""A web server for a test's cluster, and a browser to look at it with.

A test that asks for `cluster` has a cluster and a server of its own. One that asks for `shared_cluster`, itself or
through a fixture, shares both with the other such tests of its module, in no fixed order.
"""

import shutil
import socket
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.cluster import Cluster
from tests.support.waiting import PATIENCE_S
from tests.support.web_server import TOKEN, Web


@pytest.fixture(scope="module")
def shared_cluster():
    """Only its broker runs. A fixture of the module starts the rest."""
    with (
        tempfile.TemporaryDirectory(prefix="jn-", ignore_cleanup_errors=True) as folder,
        closing(Cluster(Path(folder))) as cluster,
    ):
        yield cluster
        cluster.check()


@pytest.fixture(scope="module")
def shared_web(shared_cluster):
    server = Web(shared_cluster)
    with server.api:
        yield server


@pytest.fixture
def web(request):
    if "shared_cluster" in request.fixturenames:
        server = request.getfixturevalue("shared_web")
        yield server
        assert "Traceback" not in server.log, server.log
    else:
        server = Web(request.getfixturevalue("cluster"))
        with server.api:
            yield server


@pytest.fixture
def kept_port():
    """It refuses connections, and is given to nobody as a free port. A server that names it can listen on it."""
    with socket.socket() as keeper:
        keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        keeper.bind(("127.0.0.1", 0))
        yield keeper.getsockname()[1]


@pytest.fixture(scope="session")
def browser():
    """Playwright keeps an event loop in this thread from here on, so `asyncio.run` needs another thread."""
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "These tests need Chromium: apt-get install chromium"
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, web, request):
    """Fails the test if a script fails, the content security policy is broken, or anything comes from elsewhere.

    An indirect parameter gives more options for its context.
    """
    faults = []
    with browser.new_context(base_url=web.url, **getattr(request, "param", {})) as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda asked: asked.url.startswith(("data:", "blob:", web.url)) or faults.append(asked.url))
        yield page
    assert not faults


@pytest.fixture
def visit(page):
    """Signs in, without the form, and goes to an address."""

    def visit(address, token=TOKEN):
        answer = page.request.post("/sign-in", form={"token": token}, max_redirects=0)
        assert answer.status == 303, answer.text()
        return page.goto(address)

    return visit
