"""The way from one broker format to the next, mostly with migrations made up for the test."""

import pytest

from jobnet.broker.keys import HostKey, Key, host_prefix
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import Leader, NotLeading
from jobnet.broker.manager.migrations import migrate
from jobnet.broker.manager.tails import drop_oldest_tails
from jobnet.broker.preflight import require_known_format
from jobnet.broker.stores.memory import cached_bytes
from jobnet.broker.stores.runs import RunStore
from jobnet.errors import BrokerAway, BrokerUnfit
from tests.system.upgrades.capture import read_sample, restore_broker


def moving(source, target, after_each=lambda: None):
    def migration(broker):
        while item := broker.call("LINDEX", source, 0):
            (commit := Commit()).add("LPOP", source)
            commit.add("RPUSH", target, item)
            yield commit
            after_each()

    return migration


def leading(cluster):
    (leader := Leader(cluster.broker, "test")).claim()
    return leader


def test_a_migration_that_is_cut_short_keeps_everyone_out_until_the_next_leader_finishes_it(cluster):
    redis, broker, first = cluster.redis.client, cluster.broker, leading(cluster)
    redis.set(Key.FORMAT, 1)
    redis.rpush("one", "a", "b", "c")

    with pytest.raises(NotLeading):
        migrate(broker, first, {2: moving("one", "two", after_each=lambda: redis.delete(Key.LEADER))}, 3)

    assert redis.lrange("two", 0, -1) == [b"a"]
    with pytest.raises(BrokerUnfit, match="Upgrade jobnet here"):
        require_known_format(broker, 1)
    with pytest.raises(BrokerAway, match="still in format 1"):
        require_known_format(broker, 2)

    migrate(broker, leading(cluster), {2: moving("one", "two"), 3: moving("two", "three")}, 3)

    assert (redis.lrange("three", 0, -1), redis.exists("one", "two")) == ([b"a", b"b", b"c"], 0)
    require_known_format(broker, 3)


def test_only_the_migrations_that_are_owed_run(cluster):
    redis, leader = cluster.redis.client, leading(cluster)
    redis.set(Key.FORMAT, 2)
    redis.rpush("one", "stays")
    redis.rpush("two", "moves")

    migrate(cluster.broker, leader, {2: moving("one", "two"), 3: moving("two", "three")}, 3)

    assert (redis.lrange("three", 0, -1), redis.get(Key.FORMAT)) == ([b"moves"], b"3")


def test_migrating_moves_inboxes_and_lines_up_what_was_kept_however_often_it_is_begun(cluster):
    redis, broker = cluster.redis.client, cluster.broker
    restore_broker(cluster, read_sample(1))
    redis.delete(Key.LEADER)
    leader = leading(cluster)
    old_inbox = host_prefix("agent1") + "inbox"
    entry = redis.xadd(old_inbox, {"attempts": "run/job#1"})
    ours = ["rq:queue:jobnet-0123", "rq:scheduled:jobnet-0123", "rq:job:notice-17-0"]
    for key in (*ours, "rq:queue:default"):
        redis.set(key, "")

    sizes = []
    for _ in range(2):
        redis.set(Key.FORMAT, 1)
        migrate(broker, leader)
        sizes.append(cached_bytes(broker))

    assert not redis.exists(old_inbox) and redis.xrange(HostKey.INBOX.of("agent1"))[0][0] == entry
    assert redis.keys("rq:*") == [b"rq:queue:default"]
    [ended] = map(bytes.decode, redis.hkeys(Key.RUNS_TO_PACK))
    assert redis.zrange(Key.RUNS_EXPIRING, 0, -1) == [ended.encode()]
    assert sizes[0] == sizes[1] > 0
    drop_oldest_tails(broker, commit := Commit(), 10**6)
    leader.commit(commit)
    assert RunStore(broker).tail_was_dropped(ended, f"{ended}/count#1") and cached_bytes(broker) == 0
