"""A process dies at each step between a run's submission and its result.

`first` is the job caught in the crash. `second` waits for its slot, and `third` follows it on from the manager.
"""

import pytest

from tests.support.harm import ONE_SLOT, Tripwire, await_idle, end_lease, outcomes, start_manager, through
from tests.support.waiting import eventually

UNHARMED = {"first": ("warning", 7), "second": ("succeeded", 0), "third": ("succeeded", 0)}
FIRST_LOST = UNHARMED | {"first": ("lost", "process_gone"), "third": ("skipped", None)}
TELL_KEEPER, KEEPER = "jobnet_agent.rules.keeper_view:KeeperView.tell", "jobnet_agent.keeper"


def submit(cluster, gate=None):
    witness = cluster.witness
    return cluster.submit(
        {
            "first": {"command": witness.command(gate, "exit 7"), "exit_codes": {"warning": 7}, "shell": "sh"},
            "second": {"command": witness.command()},
            "third": {"command": witness.command(), "after": "first"},
        }
    )


def check(cluster, run, expected=UNHARMED, started=("first", "second", "third")):
    assert outcomes(cluster.wait(run)) == expected
    assert cluster.witness.started == list(started)
    assert cluster.witness.peak() == 1
    await_idle(cluster)


@pytest.mark.parametrize("hold", ["hold_request", "hold_reply"])
@pytest.mark.parametrize(
    "step",
    [
        pytest.param("/first#1", id="sending the job"),
        pytest.param('"state":"waiting"', id="recording the admission"),
        pytest.param('"exit_code":7', id="recording the result"),
    ],
)
def test_the_manager_dies_at_a_commit(cluster, proxy, step, hold):
    trap = getattr(proxy, hold)("commit", step)
    manager = start_manager(cluster, env=through(proxy))
    cluster.start_agent("agent1", ONE_SLOT, wait=False)
    run = submit(cluster, "gate")
    if "exit_code" in step:
        cluster.await_state(run, "first", "running")
        cluster.witness.open()

    trap.wait()
    manager.kill()
    trap.drop()
    cluster.witness.open()
    end_lease(cluster)
    manager.start()

    check(cluster, run)


@pytest.mark.parametrize(
    ("hold", "script", "containing"),
    [
        pytest.param("hold_request", "admit", "/first#1", id="read and not admitted"),
        pytest.param("hold_reply", "admit", "/first#1", id="admitted and not told"),
        pytest.param("hold_request", "report", '"exit_code":7', id="ended and not reported"),
        pytest.param("hold_reply", "report", '"exit_code":7', id="reported and not told of the next"),
    ],
)
def test_the_agent_dies_at_a_script(cluster, proxy, hold, script, containing):
    trap = getattr(proxy, hold)(script, containing)
    start_manager(cluster)
    agent = cluster.start_agent("agent1", ONE_SLOT, wait=False, env=through(proxy))
    run = submit(cluster)

    trap.wait()
    agent.kill()
    trap.drop()
    agent.start()

    check(cluster, run)


@pytest.mark.parametrize(
    ("when", "function", "containing"),
    [
        pytest.param("before", TELL_KEEPER, "/first#1", id="before the keeper is told"),
        pytest.param("after", TELL_KEEPER, "/first#1", id="as the keeper is told"),
        pytest.param("before", "jobnet.broker.agent.session:HostSession.report", "Running(", id="while the job runs"),
    ],
)
def test_the_agent_dies_around_a_start(cluster, when, function, containing):
    wire = Tripwire(cluster, when, function, containing)
    start_manager(cluster)
    agent = cluster.start_agent("agent1", ONE_SLOT, wait=False, env=wire.env)
    run = submit(cluster, "gate")

    wire.wait()
    agent.wait()
    agent.start()
    cluster.witness.open()

    check(cluster, run)


@pytest.mark.parametrize(
    ("when", "function", "expected", "has_run"),
    [
        pytest.param("before", "keeper:Keeper._start", UNHARMED, True, id="before the start is journalled"),
        pytest.param("before", "spawning:Spawner._spawn", FIRST_LOST, False, id="journalled and not spawned"),
        pytest.param("after", "spawning:Spawner._spawn", FIRST_LOST, True, id="spawned and its pid not journalled"),
        pytest.param("before", "journal_writer:JournalWriter.note_end", FIRST_LOST, True, id="reaped, not journalled"),
    ],
)
def test_the_keeper_dies(cluster, when, function, expected, has_run):
    wire = Tripwire(cluster, when, f"{KEEPER}.{function}", "/first#1")
    start_manager(cluster)
    agent = cluster.start_agent("agent1", ONE_SLOT, wait=False, env=wire.env)
    run = submit(cluster, None if "note_end" in function else "gate")

    wire.wait()
    eventually(lambda: "The keeper died" in agent.log)
    if has_run and "note_end" not in function:
        eventually(lambda: any(getattr(entry, "pid", None) for entry in cluster.client.history(run)))
        assert cluster.states(run) == {"first": "running", "second": "waiting", "third": "pending"}
    cluster.witness.open()

    check(cluster, run, expected, ["first"] * has_run + ["second"] + ["third"] * (expected is UNHARMED))


def test_a_result_in_the_journal_outlives_the_keeper_and_the_agent(cluster):
    wire = Tripwire(cluster, "after", "jobnet_agent.state.journal:Journal.write", "exit_code=7")
    start_manager(cluster)
    agent = cluster.start_agent("agent1", ONE_SLOT, wait=False, env=wire.env)
    run = submit(cluster, "gate")
    cluster.witness.await_starts(1)
    agent.kill()

    cluster.witness.open()
    wire.wait()
    agent.start()

    check(cluster, run)
