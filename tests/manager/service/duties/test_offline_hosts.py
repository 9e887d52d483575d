from jobnet.broker.keys import HostKey
from jobnet_manager.service.duties.offline_hosts import tell_of_offline_hosts


def test_each_silence_of_a_host_is_told_once_unless_it_is_drained(bench):
    bench.context.hosts, bench.context.lease.watching_since = {"a", "drained", "new"}, -60_000
    bench.redis.hset(HostKey.AGENT.of("drained"), mapping={"heard": 1, "drained": 1})
    bench.redis.hset(HostKey.AGENT.of("a"), mapping={"paused": 1, "trouble": "Neither explains a silence."})

    def look(heard_at, now):
        bench.redis.hset(HostKey.AGENT.of("a"), "heard", heard_at)
        bench.leader.commit(tell_of_offline_hosts(bench.context, now))
        return [notice.title for _, notice in bench.notices]

    assert look(1000, 10_999) == []
    assert look(1000, 11_000) == look(1000, 99_000) == look(99_000, 99_500) == ["jobnet: a is offline"]
    assert look(99_000, 200_000) == ["jobnet: a is offline"] * 2
