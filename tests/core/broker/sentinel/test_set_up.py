"""What a manager refuses, what `health` says, and hosts' logins on six servers."""

import pytest
import redis

from jobnet import Client
from jobnet.broker.keys import HostKey, Key
from jobnet.broker.manager.hosts import find_never_served
from jobnet.broker.preflight import require_durability, require_password
from jobnet.broker.stores.credentials import issue_login, revoke_login
from jobnet.broker.stores.failover_health import read_failover
from jobnet.errors import BrokerAway, BrokerUnfit
from tests.support.sentinel import NAME
from tests.support.waiting import eventually


def problems(broker):
    return [problem.id for problem in read_failover(broker)[1]]


def holders(trio):
    return sum("jobnet-host1" in server.client.acl_users() for server in [*trio.nodes, *trio.sentinels])


def test_a_sound_set_up_is_accepted_even_with_a_machine_gone_which_health_names(trio, connect):
    broker, node, sentinel = connect(trio.url), trio.nodes[2], trio.sentinels[2]
    assert problems(broker) == []
    node.kill()
    sentinel.kill()
    require_password(broker)
    require_durability(broker)
    assert problems(broker) == [f"sentinel_away:127.0.0.1:{sentinel.port}", f"node_away:127.0.0.1:{node.port}"]
    assert list(read_failover(broker)[0].sentinels.values()) == [True, True, False]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("appendfsync", "everysec", "The node at 127.0.0.1:{port} would forget runs.*`appendfsync always`"),
        ("replica-priority", 50, "the same `replica-priority`.*:{port} has 50"),
    ],
)
def test_a_replica_that_could_forget_is_refused(trio, connect, name, value, message):
    trio.nodes[2].client.config_set(name, value)
    with pytest.raises(BrokerUnfit, match=message.format(port=trio.nodes[2].port)):
        require_durability(connect(trio.url))


def test_a_quorum_that_is_too_low_is_refused_and_one_too_high_is_a_problem(trio, connect):
    broker, sentinel = connect(trio.url), trio.sentinels[1]
    sentinel.client.sentinel_set(NAME, "quorum", 3)
    assert problems(broker) == [f"sentinel_quorum:127.0.0.1:{sentinel.port}"]
    sentinel.client.sentinel_set(NAME, "quorum", 1)
    with pytest.raises(BrokerUnfit, match=f"{sentinel.port} has a quorum of 1.*SENTINEL SET jobnet quorum 2"):
        require_durability(broker)


def test_a_sentinel_that_the_url_leaves_out_is_refused(trio, connect):
    hello = f"127.0.0.1,{trio.nodes[1].port},{'f' * 40},0,{NAME},127.0.0.1,{trio.nodes[0].port},0"
    trio.sentinels[0].client.publish("__sentinel__:hello", hello)
    with pytest.raises(BrokerUnfit, match="counts 4 sentinels, and the URL names 3"):
        require_durability(connect(trio.url))


@pytest.mark.parametrize("kind", ["node", "sentinel"])
def test_any_server_without_a_password_is_refused(trio, connect, kind):
    server = getattr(trio, f"{kind}s")[2]
    server.client.execute_command("ACL", "SETUSER", "default", "nopass")
    with pytest.raises(BrokerUnfit, match=f"The {kind} at 127.0.0.1:{server.port} answers without a password"):
        require_password(connect(trio.url))


def test_health_names_a_node_that_strays_or_lacks_a_login(trio, connect):
    broker, node = connect(trio.url), trio.nodes[2]
    issue_login(broker, "host1")
    node.client.acl_deluser("jobnet-host1")
    node.client.replicaof("no", "one")
    assert problems(broker) == [f"node_astray:127.0.0.1:{node.port}", f"node_logins:127.0.0.1:{node.port}"]


def test_a_login_is_saved_on_every_server_and_cannot_order_a_failover(trio, connect):
    broker = connect(trio.url)
    url = issue_login(broker, "host1").url
    assert "s3cret" not in url
    trio.kill()
    trio.start()
    assert holders(trio) == 6
    host = connect(url, hides_breaks=True)
    assert eventually(lambda: host.call("HSET", HostKey.AGENT.of("host1"), "field", 1) is not None)
    with redis.Redis(port=trio.sentinels[0].port, host="127.0.0.1", protocol=2, **host.address.sentinel_login) as own:
        assert own.sentinel_master(NAME)
        with pytest.raises(redis.exceptions.NoPermissionError):
            own.sentinel_failover(NAME)

    assert revoke_login(connect(trio.url), "host1")
    assert holders(trio) == 0
    assert not any("jobnet-host1" in file.read_text() for file in trio.folder.glob("*/*.conf"))


@pytest.mark.parametrize("kind", ["node", "sentinel"])
def test_logins_change_nowhere_while_a_server_is_away(trio, connect, kind):
    broker, server = connect(trio.url), getattr(trio, f"{kind}s")[2]
    url = issue_login(broker, "host1").url
    server.kill()
    refusal = f"(?s)nothing was changed.*The {kind} at 127.0.0.1:{server.port} does not answer"
    with pytest.raises(BrokerAway, match=refusal):
        issue_login(broker, "host1")
    with Client(trio.url) as client, pytest.raises(BrokerAway, match=refusal):
        client.operations.hosts.retire("host1")
    assert connect(url).call("PING") == b"PONG"
    assert not trio.client.exists(Key.HOSTS_RETIRING)


def test_a_manager_tells_mistyped_hosts_from_those_with_logins_while_a_node_is_away(trio, connect):
    issue_login(broker := connect(trio.url), "host1")
    trio.nodes[2].kill()

    assert find_never_served(broker, ["host1", "hots1"]) == ["hots1"]
