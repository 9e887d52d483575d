"""A client repeats an order that a restore took away, with what it knew of the run before the restore."""

from jobnet.broker.stores.runs import RunStore
from jobnet.model.messages import Order
from tests.support.waiting import eventually


def test_a_kill_that_names_a_host_the_run_has_not_reached_does_not_doom_its_rerun_there(cluster):
    cluster.start({"east": {}, "west": {}})
    witness = cluster.witness
    run = cluster.submit(
        {
            "first": {"exec_agent": "east", "command": witness.command("gate")},
            "second": {"exec_agent": "west", "after": "first", "command": witness.command()},
        }
    )
    witness.await_starts(1)

    RunStore(cluster.broker).order(Order(run, "kill", id="repeated"), f"{run}/", ["east", "west"])
    eventually(lambda: cluster.client.summary(run).state == "killed")
    witness.open()
    cluster.client.rerun(run)

    assert cluster.wait(run).state == "succeeded"
    assert witness.ended == ["first", "second"]
