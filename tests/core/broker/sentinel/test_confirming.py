"""Nothing reaches a caller that a failover could undo."""

from itertools import count

import pytest

from jobnet.broker.keys import Key, asked_key
from jobnet.broker.transport import connection
from jobnet.broker.transport.connection import reading
from jobnet.broker.transport.pending_call import PendingCall
from jobnet.broker.transport.scripts import script
from jobnet.errors import BrokerAway
from tests.support.waiting import eventually


def order(broker):
    return broker.run("order", asked_key("one"), 60, "an order", "")


def test_what_is_acknowledged_is_on_a_replica_and_one_replica_is_enough(trio, connect):
    broker, (frozen, other) = connect(trio.url), trio.replicas
    frozen.freeze()
    order(broker)
    trio.primary.kill()
    assert other.client.xlen(Key.REQUESTS) == 1


def test_a_write_that_no_replica_has_is_neither_acknowledged_nor_shown(trio, connect, monkeypatch):
    """The repeat and the reads come on new connections, and write nothing. From Redis 7.2 a bare WAIT passes them."""
    monkeypatch.setattr(connection, "_CONFIRMATION", connection._CONFIRMATION.replace(b"$4\r\n3000", b"$2\r\n50"))
    broker = connect(trio.url)
    trio.client.script_load(script("order").source)
    order_is_read = reading({Key.REQUESTS: b"0"}, 1, 1000)
    for replica in trio.replicas:
        replica.freeze()
    for call in (
        lambda: order(broker),
        lambda: order(broker),
        lambda: broker.call(*order_is_read),
        lambda: broker.call_each([order_is_read]),
        lambda: PendingCall(broker, order_is_read).reply(),
    ):
        with pytest.raises(BrokerAway, match="has no replica that confirms"):
            call()
    assert trio.client.xlen(Key.REQUESTS) == 1

    trio.thaw()
    assert len(eventually(lambda: broker.read([Key.REQUESTS], 9))[Key.REQUESTS]) == 1


def test_a_full_broker_still_confirms(trio, connect):
    trio.client.config_set("maxmemory", 1)
    order(connect(trio.url))
    assert sum(replica.client.xlen(Key.REQUESTS) for replica in trio.replicas) >= 1


def test_a_replaced_primary_is_not_believed_though_it_finds_a_replica_to_confirm(trio, connect, name_primary):
    """So it is when a primary that was cut off comes back in the middle of its failover."""
    broker, old, (new, _) = connect(trio.url), trio.primary, trio.replicas
    blocked = PendingCall(broker, reading({"stream": b"0"}, 1, 0))
    name_primary(trio.sentinels[0], new)
    trio.sentinels[1].kill()
    old.client.xadd("stream", {"doomed": 1})
    eventually(lambda: broker.sentinels.primary() == new.endpoint)
    with pytest.raises(BrokerAway, match=f"has failed over from .*:{old.port} to .*:{new.port}"):
        blocked.reply()


def test_a_primary_that_wakes_in_the_middle_of_its_failover_loses_nothing_acknowledged(make_trio, connect):
    """Its second replica still follows it for a while, so WAIT alone would confirm writes that are then dropped."""
    trio, acknowledged = make_trio(), set()
    broker, old, numbers = connect(trio.url), trio.primary, count()

    def write():
        broker.call("SADD", "numbers", number := next(numbers))
        acknowledged.add(b"%d" % number)
        return trio.primary is not old

    write()
    old.freeze()
    eventually(lambda: any("wait-promotion" in sentinel.log for sentinel in trio.sentinels))
    old.thaw()
    eventually(write)
    assert acknowledged <= trio.client.smembers("numbers")


def test_a_primary_that_became_a_replica_is_away(trio, connect):
    broker = connect(trio.url)
    trio.client.replicaof(*trio.replicas[0].endpoint)
    with pytest.raises(BrokerAway, match="cannot serve now"):
        broker.call("GET", "key")


def test_one_redis_is_sent_nothing_but_the_call(cluster):
    cluster.broker.call("SET", "key", 1)
    order(cluster.broker)
    assert not {"cmdstat_wait", "cmdstat_publish"} & set(cluster.redis.client.info("commandstats"))
