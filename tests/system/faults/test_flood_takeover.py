"""A flood stays within its bound when its keeper is replaced."""

from tests.support.waiting import eventually


def test_a_new_keeper_holds_the_jobs_that_it_takes_over_to_max_output(cluster):
    agent, witness = cluster.start({"agent1": {"max_output": "1MiB"}}).agents["agent1"], cluster.witness
    flood = witness.command("gate", "yes | head -c 8000000; touch passed")
    run = cluster.submit({"flood": {"command": flood}})
    witness.await_starts(1)
    eventually(lambda: any(record.pid for record in cluster.client.operations.records.units(run, [1])))
    (keeper := agent.keeper).suspend()
    witness.open("gate")
    eventually(lambda: witness.ended)

    cluster.redis.kill()  # Or the agent may attach, and configure the keeper, before that has read anything.
    keeper.kill()
    eventually((cluster.folder / "passed").exists)
    cluster.redis.start()

    cluster.wait(run)
    kept = sum(file.stat().st_size for file in (agent.state_dir / "output").rglob("*") if file.is_file())
    assert 2**19 < kept <= 2**20
