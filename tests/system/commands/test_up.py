"""`jobnet up`: a persistent cluster on this machine."""

import stat

import psutil
import pytest

from jobnet import Client
from tests.support.command import in_background
from tests.support.processes import BIN
from tests.support.waiting import PATIENCE_S, eventually


@pytest.fixture
def by_default(cluster):
    """No broker is named, and the default folder is the test's own."""
    return cluster.env | {"JOBNET_BROKER": "", "XDG_DATA_HOME": str(cluster.folder)}


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_the_next_up_takes_over_runs_and_running_jobs(cluster, by_default, how):
    hosts = cluster.write("hosts: {agent1: {max_running: 1}}")
    job = {"for_each": "1..3", "command": cluster.witness.command("gate", then="exit 7")}
    socket = cluster.folder / "jobnet/broker/redis.sock"

    with in_background(cluster.folder, "up", hosts, "--no-web", env=by_default) as up:
        eventually(lambda: "Ready with agent1" in up.log)
        run = cluster.jobnet("submit", cluster.write({"jobs": {"job": job}}), env=by_default).stdout.strip()
        [first] = cluster.witness.await_starts(1)
        assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700
        services = psutil.Process(up.pid).children()
        assert not [own for service in services for own in service.net_connections("inet")]

        getattr(up, how)()
        assert up.wait() == {"stop": 0, "kill": -9}[how]
        eventually(lambda: all(map(has_ended, services)))
        assert psutil.pid_exists(first.pid)
        cluster.witness.open()
        eventually(lambda: cluster.witness.ended == ["job[1]"])

        up.start()
        eventually(lambda: up.log.count("Ready with agent1") == 2)
        with Client(f"unix://{socket}") as client:
            assert [job.exit_code for job in client.wait(run, PATIENCE_S).jobs] == [7, 7, 7]
    assert cluster.witness.started == ["job[1]", "job[2]", "job[3]"]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_up_to_a_folder_and_it_says_how_to_reach_another_folder(cluster, by_default):
    data = cluster.folder / "my data"

    with in_background(cluster.folder, "up", "--data", data, env=by_default) as up:
        eventually(lambda: "export JOBNET_BROKER=" in up.log)
        url = up.log.partition("export JOBNET_BROKER=")[2].split()[0]
        second = cluster.jobnet("up", "--data", data, env=by_default)
        with Client(url) as client:
            assert client.wait(client.submit(cluster.write("jobs: {a: {command: true}}")), PATIENCE_S).ended_well

    assert (second.returncode, "Another `jobnet up`" in second.stderr) == (2, True)


def test_without_redis_server_it_refuses_and_does_not_use_the_embedded_broker(cluster, by_default):
    refused = cluster.jobnet("up", env=by_default | {"PATH": str(BIN)})

    assert (refused.returncode, "needs redis-server" in refused.stderr) == (3, True)
