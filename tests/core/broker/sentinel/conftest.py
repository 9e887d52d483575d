from contextlib import ExitStack, closing

import pytest

from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from tests.support.sentinel import NAME, SENTINEL_PASSWORD, Trio
from tests.support.waiting import eventually


@pytest.fixture
def make_trio(folder):
    with ExitStack() as stack:

        def make(**options):
            trio = Trio(folder / "trio", **options)
            stack.callback(trio.kill)
            return trio.start()

        yield make


@pytest.fixture
def trio(make_trio):
    """Its sentinels never lose patience, so it fails over only when told to."""
    return make_trio(down_after_ms=600_000)


@pytest.fixture
def name_primary(trio):
    """Restarts a sentinel as a failover to this node would leave it, but tells neither the nodes nor the others."""

    def name_primary(sentinel, node):
        sentinel.kill()
        own = [f"port {sentinel.port}", "bind 127.0.0.1", f"unixsocket {sentinel.socket}"]
        watching = [f"monitor {NAME} 127.0.0.1 {node.port} 2", f"config-epoch {NAME} 1"]  # With no login, it is mute.
        lines = [*own, f"requirepass {SENTINEL_PASSWORD}", *(f"sentinel {line}" for line in watching)]
        sentinel.config_file.write_text("".join(f"{line}\n" for line in lines))
        sentinel.start()
        eventually(lambda: sentinel.opinion)

    return name_primary


@pytest.fixture
def connect():
    with ExitStack() as stack:
        yield lambda url, **options: stack.enter_context(closing(Broker(Address.parse(url), **options)))
