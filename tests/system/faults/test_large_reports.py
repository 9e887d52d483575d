"""Results reach the manager however large they are."""

import psutil

from jobnet.broker.keys import HostKey
from tests.support.harm import await_results, end_lease
from tests.support.waiting import eventually


def test_many_large_outputs_that_pile_up_in_an_outage_all_arrive(cluster):
    agent, witness = cluster.start({"agent1": {"max_running": 70}}).agents["agent1"], cluster.witness
    names = [f"OUT{number}" for number in range(10)]
    command = witness.command("gate", f"printf '%s=%0100000d\\n' {' 0 '.join(names)} 0 > $JOBNET_OUTPUT")
    run = cluster.submit({"job": {"for_each": "1..70", "outputs": names, "command": command}})
    witness.await_starts(70)
    memory = psutil.Process(agent.pid).memory_info
    before = memory().rss
    cluster.redis.kill()
    witness.open()
    await_results(agent, 70)
    eventually(lambda: memory().rss > before + 69_000_000)  # The agent holds them all, for its next report.

    cluster.manager.stop()
    cluster.redis.start()

    eventually(lambda: not cluster.client.host("agent1").running)
    outbox = cluster.redis.client.xrange(HostKey.OUTBOX.of("agent1"))
    assert max(len(entry[b"events"]) for _, entry in outbox) < 2_000_000
    end_lease(cluster)
    cluster.manager.start()
    cluster.await_counts(run, succeeded=70)
