"""The faults of a broker under Sentinel. Each ends once the broker is whole again, so it lacks one machine at most."""

import time
from contextlib import contextmanager

from redis import ResponseError

from tests.support.sentinel import NAME, await_replication
from tests.support.waiting import eventually

DOWN_AFTER_S = 2
_EARLY_RETURN = 0.15
"""A fault that was dealt fewer seconds than this brings its primary back at about the time of the failover."""


def kill_primary(rig, *_):
    """It stays away for longer than the failover, as docs/sentinel.md has it."""
    with _losing_the_primary(rig) as old:
        old.kill()
        rig.redis.await_failover(old)
        old.start()


def freeze_primary(rig, _, seconds):
    with _losing_the_primary(rig) as old:
        old.freeze()
        try:
            _stay_away(rig, old, seconds)
        finally:
            old.thaw()


def cut_off_primary(rig, _, seconds):
    """From its replicas and sentinels, which use its port. The wires use its socket, so it goes on taking writes."""
    with _losing_the_primary(rig) as old:
        old.client.config_set("port", 0)
        try:
            old.client.client_kill_filter(laddr=f"127.0.0.1:{old.port}")
            _stay_away(rig, old, seconds)
        finally:
            old.client.config_set("port", old.port)


def switch_over(rig, *_):
    """The steps of deploy/sentinel/switch-over.sh, which itself needs a whole machine."""

    def replicas_have_everything():
        _, offset, replicas = old.client.execute_command("ROLE")
        return [int(replica[2]) for replica in replicas] == [offset] * 2

    def is_ordered():
        try:
            return rig.redis.primary is not old or rig.redis.sentinels[0].client.sentinel_failover(NAME)
        except ResponseError:  # It has no fresh word of the replicas yet.
            return False

    with _losing_the_primary(rig) as old:
        old.client.client_pause(3_600_000, all=False)
        try:
            eventually(lambda: rig.redis.primary is not old or replicas_have_everything())
            eventually(is_ordered)
            old.client.replicaof(*rig.redis.await_failover(old).endpoint)
            old.client.config_rewrite()
            old.client.client_kill_filter(_type="normal")
        finally:
            old.client.client_unpause()


def kill_replica(rig, _, seconds):
    _restart(rig, rig.redis.replicas, seconds)


def kill_sentinel(rig, _, seconds):
    _restart(rig, rig.redis.sentinels, seconds)


def _restart(rig, servers, seconds):
    (server := servers[hash(seconds) % len(servers)]).kill()
    time.sleep(seconds)
    server.start()
    _await_whole(rig)


def _stay_away(rig, old, seconds):
    if seconds < _EARLY_RETURN:
        time.sleep(DOWN_AFTER_S + 10 * seconds)
    else:
        rig.redis.await_failover(old)
        time.sleep(seconds)


@contextmanager
def _losing_the_primary(rig):
    yield (old := rig.redis.primary)
    _await_whole(rig)
    rig.failovers += rig.redis.primary is not old


def _await_whole(rig):
    for sentinel in rig.redis.sentinels:  # Or each would look at the replicas only every 10 s.
        eventually(lambda own=sentinel: own.opinion)
        sentinel.client.execute_command("SENTINEL", "DEBUG", "info-period", 1000)
    rig.redis.await_whole()
    await_replication(rig.redis.primary)
