"""Finding the primary, and following it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from jobnet.broker.stores.output import Piece, output_reader, serve_output
from jobnet.broker.transport.failovers import vouch_for_failover
from jobnet.errors import BrokerAway, BrokerUnfit
from tests.support.sentinel import NAME, PASSWORD, SENTINEL_PASSWORD
from tests.support.waiting import eventually


@pytest.mark.parametrize("harm", ["kill", "freeze"])
def test_two_sentinels_are_enough_and_one_is_not(trio, connect, harm):
    broker, (first, second, _) = connect(trio.url), trio.sentinels
    getattr(first, harm)()
    assert broker.call("SET", "key", 1) == b"OK"
    getattr(second, harm)()
    with pytest.raises(BrokerAway, match="lost its majority: only 1 of its 3") as raised:
        connect(trio.url, hides_breaks=True).call("SET", "key", 2)
    assert f"Bring back 127.0.0.1:{first.port} or 127.0.0.1:{second.port}." in str(raised.value)
    assert "s3cret" not in str(raised.value)
    assert trio.nodes[0].client.get("key") == b"1"


def test_the_highest_epoch_wins_over_the_first_to_answer(trio, connect, name_primary):
    new = trio.replicas[0]
    trio.sentinels[1].kill()
    name_primary(trio.sentinels[2], new)
    assert connect(trio.url).sentinels.primary() == new.endpoint


def test_a_slow_sentinel_is_awaited_as_it_may_be_the_only_one_that_knows_of_a_failover(trio, connect, name_primary):
    new, slow = trio.replicas[0], trio.sentinels[2]
    name_primary(slow, new)
    broker = connect(trio.url)
    slow.freeze()
    threading.Timer(0.5, slow.thaw).start()
    assert broker.sentinels.primary() == new.endpoint


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        (SENTINEL_PASSWORD, "wrong-s3cret", "sentinel at .* refused the login. Check the sentinel_username and"),
        (f"?sentinel_password={SENTINEL_PASSWORD}", "", "sentinel at .* refused the login"),
        (PASSWORD, "wrong-s3cret", "primary at .* refused the login. Check the user and password"),
        (f"/{NAME}", "/other", "No such master with that name"),
    ],
)
def test_a_mistake_in_the_url_is_not_taken_for_an_outage(trio, connect, right, wrong, message):
    with pytest.raises(BrokerUnfit, match=message) as raised:
        connect(trio.url.replace(right, wrong), hides_breaks=True).call("PING")
    assert "s3cret" not in str(raised.value)


def test_a_client_waits_out_a_failover_and_a_service_hears_of_it(make_trio, connect):
    trio = make_trio()
    client, service, old = connect(trio.url, hides_breaks=True), connect(trio.url), trio.primary
    client.call("SET", "key", 1)
    assert service.call("GET", "key") == b"1"
    old.kill()
    assert eventually(lambda: client.call("GET", "key")) == b"1"
    with ThreadPoolExecutor() as other_thread:  # It meets the broken connection, and leaves a sound one.
        other_thread.submit(eventually, lambda: service.call("PING")).result()
    with pytest.raises(BrokerAway):
        service.call("GET", "key")
    assert eventually(lambda: service.call("GET", "key")) == b"1"


def test_a_subscription_leaves_a_primary_that_has_fallen_silent(make_trio, connect):
    trio, done = make_trio(), threading.Event()
    host, reader = connect(trio.url), connect(trio.url, hides_breaks=True)

    def serve():
        with suppress(BrokerAway):
            serve_output(host, "host1", lambda attempt, offset: Piece(0, b"output", 6))
        done.set()

    def fetch():
        with output_reader(reader, "host1") as ask:
            return ask("attempt", 0)

    threading.Thread(target=serve, daemon=True).start()
    assert eventually(fetch).data == b"output"
    trio.primary.freeze()
    assert done.wait(18), "It would have found out by itself only with its next PING, after 20 s."


def test_the_nodes_vouch_for_a_failover_but_not_for_a_restore(make_trio, connect):
    trio = make_trio()
    broker, old = connect(trio.url, hides_breaks=True), trio.primary
    eventually(lambda: all(node.client.info("server")["uptime_in_seconds"] for node in trio.nodes))
    first_id, seen_at = old.client.info("replication")["master_replid"], broker.time()
    assert not vouch_for_failover(broker, first_id, seen_at)

    old.kill()
    new = trio.await_failover(old)
    eventually(lambda: vouch_for_failover(broker, first_id, seen_at))
    assert not vouch_for_failover(broker, "another id", seen_at)

    # Nodes that start from a copy show the same two ids as these do, but have not been up since the copy was made.
    started_at = (new.client.time()[0] - new.client.info("server")["uptime_in_seconds"]) * 1000
    assert not vouch_for_failover(broker, first_id, started_at - 2000)


def test_one_redis_vouches_for_nothing(cluster):
    replication = cluster.redis.client.info("replication")
    assert not vouch_for_failover(cluster.broker, replication["master_replid2"], cluster.broker.time())
