"""The route for clients, with operations that are slow, fail late, or outlast the server."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import uvicorn
from fastapi import FastAPI

from jobnet import Client
from jobnet.client.remote import wire
from jobnet.errors import BrokerAway, JobnetError, NotFound
from jobnet.model.access import Caller
from jobnet.model.records import UnitRecord
from jobnet_manager.ui.web import error_answers
from jobnet_manager.ui.web.api import common, operations
from tests.support.waiting import PATIENCE_S, eventually


class Served:
    """The real route and a real client, around the operations that a test puts in `cluster` and `records`."""

    def __init__(self):
        self.cluster, self.records, self.caller = SimpleNamespace(time=int), SimpleNamespace(), Caller("test")
        self.waiting, self.go_on = [], threading.Event()
        app = FastAPI(exception_handlers={JobnetError: error_answers.answer_error})
        app.include_router(operations.router)
        app.dependency_overrides[common.CallersClient.__metadata__[0].dependency] = lambda: SimpleNamespace(
            operations=self
        )

        async def let_in(scope, receive, send):
            await app(scope | {"state": {"visitor": SimpleNamespace(proof=None)}}, receive, send)

        listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        config = uvicorn.Config(let_in, lifespan="off", ws="none", log_config=None, timeout_graceful_shutdown=0)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()
        self.client = Client(server=f"http://127.0.0.1:{listener.getsockname()[1]}", token="any")

    def wait(self):
        self.waiting.append(True)
        self.go_on.wait(PATIENCE_S)
        return "Done."

    def stop(self):
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture
def served():
    operations._threads.cache_clear()
    yield (served := Served())
    served.go_on.set()
    served.stop()


def test_operations_that_wait_hold_up_no_other(served):
    served.cluster.pause, served.cluster.manager = served.wait, lambda: "free"
    with ThreadPoolExecutor(70) as threads:
        slow = [threads.submit(served.client.pause) for _ in range(70)]
        eventually(lambda: len(served.waiting) == 64)
        assert served.client.manager() == "free"
        assert not any(call.done() for call in slow)
        served.go_on.set()
    assert {call.result() for call in slow} == {"Done."}


def test_a_slow_operation_sends_heartbeats_and_then_its_result(served, monkeypatch):
    monkeypatch.setattr(wire, "HEARTBEAT_S", 0.01)
    served.cluster.pause = served.wait
    with served.client.server._http.stream(
        "POST", f"{served.client.address}{wire.ROUTE}/cluster/pause", json={}
    ) as reply:
        lines = reply.iter_lines()
        assert (next(lines), next(lines)) == ("", "")
        served.go_on.set()
        assert [*filter(None, lines)] == ['{"value":"Done."}', '{"done":true}']


def test_a_caller_hears_that_its_operation_waits_for_the_broker(served, monkeypatch, caplog):
    monkeypatch.setattr(wire, "HEARTBEAT_S", 0.01)
    served.cluster.pause, served.cluster.time = served.wait, Mock(side_effect=BrokerAway("The broker is away."))
    with ThreadPoolExecutor() as threads:
        call = threads.submit(served.client.pause)
        eventually(lambda: caplog.messages and served.cluster.time.call_count > 2)
        served.cluster.time = int
        served.go_on.set()
    assert call.result() == "Done."
    went, came_back = caplog.messages
    assert went == "The broker is away. Waiting for it." and came_back.startswith("The broker is back after")


@pytest.mark.parametrize(("raised", "seen"), [(NotFound("Gone."), NotFound), (KeyError("a bug"), JobnetError)])
@pytest.mark.parametrize("count", [0, 300_000])
def test_an_error_keeps_its_class_however_late_it_comes(served, raised, seen, count):
    def past_attempts(run, path):
        yield UnitRecord(message="x" * count)
        raise raised

    served.records.past_attempts = past_attempts
    with pytest.raises(JobnetError) as failure:
        list(served.client.operations.records.past_attempts("run", "job"))
    assert type(failure.value) is seen


@pytest.mark.parametrize("heartbeat_s", [0.001, 60])
def test_a_server_that_stops_under_a_change_is_away_and_leaves_it_in_doubt(served, monkeypatch, caplog, heartbeat_s):
    monkeypatch.setattr(wire, "HEARTBEAT_S", heartbeat_s)
    served.cluster.pause = served.wait
    with ThreadPoolExecutor() as threads:
        call = threads.submit(served.client.pause)
        eventually(lambda: served.waiting)
        served.stop()
        with pytest.raises(BrokerAway, match="may or may not have been made"):
            call.result()
    assert "Traceback" not in caplog.text
