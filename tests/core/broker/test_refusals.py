"""What each kind of server says when it refuses a command, and what jobnet makes of it."""

from contextlib import closing

import pytest

from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from jobnet.errors import BrokerUnfit
from tests.support.redis_server import RedisServer


@pytest.fixture
def broker(folder):
    """Its password occurs in the servers' words, and hiding it must not hide what they mean."""
    server = RedisServer(folder, password="script").start()
    with closing(Broker(Address.parse(server.url))) as broker:
        yield broker
    server.kill()


def refuse(broker, wording):
    """Has the installed server give the error reply of another."""
    broker.call("EVAL", "return redis.error_reply(ARGV[1])", 0, wording)


@pytest.mark.parametrize(
    "wording",
    [
        "NOPERM this user has no permissions to access one of the keys used as arguments",
        "NOPERM No permissions to access a key",
        "ERR The user executing the script can't access at least one of the keys mentioned in the command arguments",
        "ERR ACL failure in script: No permissions to access a key",
        "ERR ACL failure in script: User jobnet-agent1 has no permissions to run the 'setnx' command",
    ],
)
def test_a_denial_is_understood_in_the_words_of_every_server(broker, wording):
    with pytest.raises(BrokerUnfit, match="serves only its own agent"):
        refuse(broker, wording)


@pytest.mark.parametrize(
    "wording",
    [
        "CLUSTERDOWN Hash slot not served",
        "CROSSSLOT Keys in request don't hash to the same slot",
        "MOVED 3999 127.0.0.1:6381",
    ],
)
def test_a_server_in_cluster_mode_is_named_as_such(broker, wording):
    with pytest.raises(BrokerUnfit, match="`cluster-enabled no`"):
        refuse(broker, wording)
