"""The way from one broker format to the next, with migrations made up for the test."""

import pytest

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import Leader, NotLeading
from jobnet.broker.manager.migrations import migrate
from jobnet.broker.preflight import require_known_format
from jobnet.errors import BrokerAway, BrokerUnfit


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
