"""The leader's lease during long work."""

import pytest

from jobnet.broker.keys import Key
from jobnet.broker.manager.leader import Leader, NotLeading
from jobnet_manager.service.clock import Clock
from jobnet_manager.service.lease import Lease
from tests.support.waiting import eventually


@pytest.fixture
def lease(cluster):
    leader = Leader(cluster.broker, "busy")
    leader.claim()
    return Lease(leader, Clock())


def test_it_is_renewed_while_the_manager_is_busy(cluster, lease):
    until = cluster.redis.client.hget(Key.LEADER, "until")
    with lease.kept():
        eventually(lambda: cluster.redis.client.hget(Key.LEADER, "until") > until)


def test_a_manager_deposed_while_busy_hears_of_it(cluster, lease):
    redis = cluster.redis.client
    token = redis.hget(Key.LEADER, "token")
    with lease.kept():
        redis.hset(Key.LEADER, "token", "another's")
        redis.config_resetstat()
        eventually(lambda: "cmdstat_evalsha" in redis.info("commandstats"))
    redis.hset(Key.LEADER, "token", token)
    with pytest.raises(NotLeading):
        lease.renew_if_due()
