"""Results reach the manager however large they are."""

import psutil

from tests.support.harm import await_idle, await_results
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

    cluster.redis.start()

    await_idle(cluster)
    cluster.await_counts(run, succeeded=70)
