import re
import signal
import socket

import psutil
import pytest

from jobnet.errors import InputError
from jobnet_manager.ui.web.listening import parse_address
from jobnet_manager.ui.web.tokens import Tokens
from tests.support.processes import BIN, Service
from tests.support.waiting import eventually
from tests.support.web_server import READ_TOKEN, TOKEN, TOKENS, announced_url, http


@pytest.fixture
def taken():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def start(folder):
    started = []

    def start(*arguments, **env):
        own = {"XDG_DATA_HOME": str(folder), "TMPDIR": str(folder)}
        started.append(Service([BIN / "jobnet", *arguments], folder / f"{len(started)}.log", own | env).start())
        return started[-1]

    yield start
    for service in started:
        service.stop()
        assert "Traceback" not in service.log


def test_up_takes_a_free_port_keeps_its_page_alive_and_keeps_the_tokens_from_all_else(start, taken):
    up = start("up", "--listen", taken, **TOKENS)
    api = http(announced_url(up), TOKEN)
    assert "Using a free port" in up.log
    run = api.post("/api/runs", content="jobs: {job: {command: env}}").json()["id"]
    assert api.get(f"/api/runs/{run}/wait", params={"seconds": 50}).json()["state"] == "succeeded"
    environment = api.get(f"/api/runs/{run}/logs", params={"path": "job"}).text
    assert "JOBNET_RUN" in environment

    children = psutil.Process(up.pid).children(recursive=True)
    [page] = [child for child in children if "web" in child.cmdline()]
    seen = [up.log, environment, *(c.cmdline() for c in children), *(c.environ() for c in children if c != page)]
    assert TOKEN not in str(seen) and READ_TOKEN not in str(seen)

    page.kill()
    eventually(lambda: "Starting it again" in up.log)
    assert http(api.base_url, READ_TOKEN).get(f"/api/runs/{run}").status_code == 200
    assert up.stop() == 0
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((api.base_url.host, api.base_url.port))


def test_up_can_do_without_the_page(start):
    up = start("up", "--no-web")
    eventually(lambda: "Ready" in up.log)
    assert up.stop() == 0
    assert "http://" not in up.log


def test_the_demo_stays_up_with_its_page_until_interrupted(start, folder):
    demo = start("demo", "--web", "--listen", "127.0.0.1:0")
    eventually(lambda: "Ctrl-C ends the demo" in demo.log)
    api = http(announced_url(demo), re.search(r"the token (\w{32})", demo.log)[1])
    [run] = api.get("/api/runs").json()
    assert "failed to start" in api.get(f"/runs/{run['id']}").text
    assert "class waiting full" in api.get("/hosts").text

    children = psutil.Process(demo.pid).children()
    demo.send(signal.SIGINT)
    assert demo.wait() == 0
    assert not any(child.is_running() for child in children)
    assert list(folder.iterdir()) == [demo.log_file]


def test_web_by_itself_refuses_a_port_that_is_taken(start, taken):
    web = start("web", "--listen", taken)
    assert web.wait() == 2
    assert "Address already in use. Pass another --listen." in web.log


def test_an_address_without_a_host_is_on_loopback():
    typed = ["9000", ":9000", "[::1]:9000", "0.0.0.0:9000"]
    assert [parse_address(text)[0] for text in typed] == ["127.0.0.1", "127.0.0.1", "::1", "0.0.0.0"]
    for wrong in ("localhost", "http://localhost:80", "::1:80", "localhost:65536", ""):
        with pytest.raises(InputError, match="HOST:PORT"):
            parse_address(wrong)


def test_an_empty_token_is_replaced_and_a_read_only_one_must_differ(monkeypatch):
    monkeypatch.setenv("JOBNET_WEB_TOKEN", " ")
    monkeypatch.setenv("JOBNET_WEB_READ_TOKEN", "")
    tokens = Tokens.take_from_environment()
    assert tokens.is_generated and tokens.by_text("") is None and tokens.by_text(tokens.full).role == "admin"

    for name in TOKENS:
        monkeypatch.setenv(name, TOKEN)
    with pytest.raises(InputError, match="the same"):
        Tokens.take_from_environment()
