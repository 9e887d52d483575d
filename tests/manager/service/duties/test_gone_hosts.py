from jobnet.broker.keys import HostKey, Key, host_prefix
from jobnet.broker.manager.commit import Commit
from jobnet.model.messages import Attempt
from jobnet_manager.service.duties.gone_hosts import forget_mistyped_hosts


def test_a_mistyped_host_is_forgotten_but_not_one_with_an_agent_a_login_or_unread_news(bench):
    bench.context.hosts = {"typo", "served", "expected", "unread"}
    commit = Commit()
    for host in bench.context.hosts:
        commit.send(host, [Attempt("run/job#1", command="true")], 1000)
    bench.leader.commit(commit)
    bench.redis.hset(HostKey.AGENT.of("served"), "heard", 1)
    bench.client.operations.hosts.issue_login("expected")
    bench.redis.xadd(HostKey.OUTBOX.of("unread"), {"events": "[]"})

    bench.leader.commit(forget_mistyped_hosts(bench.context, 0))

    assert bench.redis.smembers(Key.HOSTS) == {b"served", b"expected", b"unread"}
    assert not bench.redis.keys(f"{host_prefix('typo')}*")
