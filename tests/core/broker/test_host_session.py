"""An agent's calls to a real broker."""

from contextlib import closing

import pytest

from jobnet.broker.agent.session import HostSession, NameTaken
from jobnet.broker.keys import HostKey
from jobnet.broker.transport import pending_call
from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from jobnet.errors import BrokerAway
from tests.support.redis_server import RedisServer
from tests.support.waiting import eventually


@pytest.fixture
def broker(folder):
    server = RedisServer(folder).start()
    with closing(Broker(Address.parse(server.url))) as broker:
        yield broker
    server.kill()


def test_a_heartbeat_from_before_the_clock_was_put_back_does_not_hold_the_name(broker):
    HostSession(broker, "agent1").attach("old folder", "the first", {})
    successor = HostSession(broker, "agent1")
    with pytest.raises(NameTaken):
        successor.attach("new folder", "the second", {})

    broker.call("HSET", HostKey.AGENT.of("agent1"), "heard", broker.time() + 3_600_000)
    successor.attach("new folder", "the second", {})

    assert broker.call("HGET", HostKey.AGENT.of("agent1"), "holder") == b"the second"


def test_a_read_under_way_is_answered_by_an_arrival(broker):
    session = HostSession(broker, "agent1")
    read = session.begin_read({}, 60_000)
    assert not read.is_answered()

    entry = broker.call("XADD", HostKey.INBOX.of("agent1"), "*", "attempts", "run/job#1")

    eventually(read.is_answered)
    assert session.delivery_from(read.reply()).arrivals == [(entry, ["run/job#1"])]


def test_a_read_that_is_never_answered_fails_and_its_connection_is_not_used_again(broker, monkeypatch):
    monkeypatch.setattr(pending_call, "TIMEOUT_S", -1)
    read = HostSession(broker, "agent1").begin_read({}, 60_000)

    with pytest.raises(BrokerAway, match="does not answer"):
        read.is_answered()

    assert broker.call("PING") == b"PONG"
