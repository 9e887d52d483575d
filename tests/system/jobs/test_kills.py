"""A kill or a timeout ends all of a job's processes, wherever they have gone, and no others."""

import os
import signal

import psutil
import pytest

from tests.support.harm import ONE_SLOT, is_running, journalled, outcomes, start_manager
from tests.support.network import needs_root
from tests.support.waiting import eventually

WITHOUT_ROOTS_POWERS = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
SURVIVORS = "for pid in $(cat pids); do grep -s '^State:.[^Z]' /proc/$pid/status; done; true"
ESCAPES = [
    "setsid sleep 600 & echo $! >> pids",
    "(setsid sleep 600 & echo $! >> pids)",
    "(env -i setsid sleep 600 > /dev/null 2>&1 & echo $! >> pids)",
]


@pytest.fixture
def pids(cluster):
    """Reads the pids that jobs have noted. Some have cleared their environment, so the cluster would not find them."""
    (file := cluster.folder / "pids").touch()
    seen = {}

    def read(count):
        eventually(lambda: len(file.read_text().split()) >= count)
        noted = [int(pid) for pid in file.read_text().split()]
        seen.update({pid: psutil.Process(pid) for pid in noted if is_running(pid)})
        return noted

    yield read
    for process in seen.values():
        if process.is_running():
            process.kill()


def await_sleeping(pids):
    eventually(lambda: all(psutil.Process(pid).name() == "sleep" for pid in pids))


@pytest.mark.parametrize("keeper_dies", [False, True], ids=["its own keeper", "after a takeover"])
def test_daemons_are_gone_before_the_slot_is_free(cluster, pids, keeper_dies):
    start_manager(cluster)
    agent = cluster.start_agent("agent1", ONE_SLOT, prefix=WITHOUT_ROOTS_POWERS)
    run = cluster.submit({"job": {"command": "; ".join([*ESCAPES, "sleep 600"])}, "next": {"command": SURVIVORS}})
    await_sleeping(pids(len(ESCAPES)))
    if keeper_dies:
        agent.keeper.kill()
        eventually(lambda: "The keeper died" in agent.log)

    cluster.client.kill(run, "job")

    assert outcomes(cluster.wait(run)) == {"job": ("killed", "requested"), "next": ("succeeded", 0)}
    assert cluster.client.logs(run, "next") == b""


@needs_root
def test_what_su_started_is_gone_before_the_slot_is_free(cluster, pids):
    cluster.start({"agent1": ONE_SLOT})
    inside = "(env -i setsid sleep 600 > /dev/null 2>&1 & echo $!); sleep 600 & echo $!; wait"
    job = {"command": f"su nobody -s /bin/sh -c '{inside}' >> pids; true"}
    run = cluster.submit({"job": job, "next": {"command": SURVIVORS}})
    await_sleeping(pids(2))

    cluster.client.kill(run, "job")

    assert outcomes(cluster.wait(run)) == {"job": ("killed", "requested"), "next": ("succeeded", 0)}
    assert cluster.client.logs(run, "next") == b""


def test_a_kill_spares_the_daemons_of_other_jobs(cluster, pids):
    cluster.start()
    run = cluster.submit({"victim": {"command": cluster.witness.command("gate")}})
    cluster.witness.await_starts(1)
    daemon = ESCAPES[-1] if os.geteuid() else f"{ESCAPES[-1]}; su nobody -s /bin/sh -c 'sleep 600 & echo $!' >> pids"
    others = cluster.submit({"ended": {"command": daemon}, "running": {"command": f"{daemon}; sleep 600"}})
    cluster.await_state(others, "ended", "succeeded")
    await_sleeping(daemons := pids(2 * daemon.count("pids")))

    cluster.client.kill(run)

    assert cluster.wait(run).state == "killed"
    assert all(map(is_running, daemons))


@needs_root
def test_a_process_that_the_agent_may_not_signal_keeps_the_slot_and_warns(cluster, pids):
    start_manager(cluster)
    agent = cluster.start_agent("agent1", {"max_running": 2}, prefix=["setpriv", "--bounding-set=-kill"])
    job = {"command": "setpriv --reuid=65534 setsid sleep 600 & echo $! >> pids; wait"}
    earlier = cluster.submit({"job": job})
    eventually(lambda: journalled(agent, "instr(process, 'shell')"))
    agent.stop()
    agent.start()
    later = cluster.submit({"job": job, "next": {"command": "true"}})
    await_sleeping(strangers := pids(2))

    cluster.client.kill(earlier)
    cluster.client.kill(later, "job")

    def warning():
        return cluster.client.host("agent1").warning or ""

    eventually(lambda: all(str(part) in warning() for part in [earlier, later, *strangers]))
    assert (cluster.states(earlier), cluster.states(later)) == (
        {"job": "running"},
        {"job": "running", "next": "waiting"},
    )
    for pid in strangers:
        os.kill(pid, signal.SIGKILL)
    assert outcomes(cluster.wait(earlier)) == {"job": ("killed", "requested")}
    assert outcomes(cluster.wait(later)) == {"job": ("killed", "requested"), "next": ("succeeded", 0)}
    eventually(lambda: not warning())
