from contextlib import ExitStack, closing

import pytest
import redis

from jobnet.broker.stores.credentials import hosts_with_logins, issue_login, revoke_login
from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from jobnet.broker.transport.embedded import embedded_broker
from jobnet.errors import BrokerUnfit
from tests.support.logins import connect
from tests.support.redis_server import RedisServer


@pytest.fixture
def start(folder):
    """Starts a server with these settings, and gives it and a broker on it."""
    with ExitStack() as stack:

        def start(**settings):
            server = RedisServer(folder / "redis", settings=settings)
            stack.callback(server.kill)
            return server.start(), stack.enter_context(closing(Broker(Address.parse(server.url))))

        yield start


@pytest.fixture
def acl_file(folder):
    (folder / "acl").mkdir()
    (folder / "acl/users.acl").touch()
    return folder / "acl/users.acl"


def users_after_a_crash(server):
    server.kill()
    server.client.connection_pool.reset()
    return server.start().client.acl_users()


@pytest.mark.parametrize("kept_in", ["aclfile", "redis.conf"])
def test_a_revoked_login_is_cut_off_at_once_and_stays_gone(start, acl_file, kept_in):
    server, broker = start(aclfile=acl_file) if kept_in == "aclfile" else start()
    retired, other = (connect(issue_login(broker, host).url) for host in ("agent1", "agent10"))
    retired.ping()
    assert revoke_login(broker, "agent1")
    with pytest.raises(redis.ConnectionError):
        retired.ping()
    assert other.ping()
    assert hosts_with_logins(broker, ["agent1", "agent10", "agent2"]) == {"agent10"}
    assert not revoke_login(broker, "agent1")
    assert users_after_a_crash(server) == ["default", "jobnet-agent10"]


def test_a_removal_that_could_not_be_saved_is_finished_by_the_next_try(start, acl_file):
    server, broker = start(aclfile=acl_file)
    url = issue_login(broker, "agent1").url
    away = acl_file.parent.rename(acl_file.parent.with_name("away"))
    with pytest.raises(BrokerUnfit, match="agent1's login was not saved"):
        revoke_login(broker, "agent1")
    with pytest.raises(redis.AuthenticationError):
        connect(url).ping()
    away.rename(acl_file.parent)
    assert revoke_login(broker, "agent1")
    assert users_after_a_crash(server) == ["default"]


def test_a_broker_without_acl_has_no_login_to_revoke(start):
    _, broker = start(**{"rename-command": 'ACL ""'})
    assert not revoke_login(broker, "agent1")


def test_the_embedded_broker_has_no_login_to_revoke(folder):
    with embedded_broker(folder) as url, closing(Broker(Address.parse(url))) as broker:
        assert not revoke_login(broker, "agent1")
