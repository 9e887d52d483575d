"""`jobnet try`: a throwaway cluster that leaves nothing behind."""

import json
import re
import shlex
import signal
import socket

import pytest

from tests.support.command import in_background
from tests.support.waiting import eventually


@pytest.fixture
def sandbox(cluster):
    """Every folder that it might write to. The cluster's own broker is there only to show that it is not used."""
    (home := cluster.folder / "home").mkdir()
    yield dict.fromkeys(["HOME", "TMPDIR", "XDG_STATE_HOME", "XDG_DATA_HOME"], str(home)) | cluster.env
    assert list(home.iterdir()) == []
    assert [process for process in cluster.leftovers() if process.pid != cluster.redis.pid] == []
    assert cluster.redis.client.keys() == []


def test_it_runs_on_this_machine_by_default_and_can_show_output(cluster, sandbox):
    file = cluster.write('jobs: {挨拶: {command: echo "hello from $JOBNET_HOST in $PWD"}}')

    done = cluster.jobnet("try", file, "--output", env=sandbox | {"PYTHONIOENCODING": "ascii"})

    assert done.returncode == 0
    assert f"hello from {socket.gethostname().lower()} in {cluster.folder}\n" in done.stdout


def test_a_host_that_the_cluster_lacks_fails_its_jobs_at_once(cluster, sandbox):
    file = cluster.write("jobs: {here: {command: true}, nowhere: {exec_agent: agent9, command: true}}")

    done = cluster.jobnet("try", file, "--cluster", cluster.write("hosts: {agent1: {}}"), "--json", env=sandbox)

    found = [(job["host"], job["state"], job["reason"]) for job in json.loads(done.stdout)["jobs"]]
    assert found == [("agent1", "succeeded", None), ("agent9", "failed_to_start", "host_unreachable")]
    assert done.returncode == 1


def test_it_needs_no_channels_as_it_sends_no_notices(cluster, sandbox):
    file = cluster.write("{notify: {channel: ops}, jobs: {job: {command: true}}}")

    assert cluster.jobnet("try", file, env=sandbox).returncode == 0


def test_it_says_how_to_get_past_a_hold_and_a_wait_for_another_jobnet(cluster, sandbox):
    file = cluster.write("jobs: {gate: {hold: true, command: true}, closed: {wait_for: {jobnet: close}}}")
    blanks = {"PATH": "gate", "FILE": cluster.write("{name: close, jobs: {job: {command: true}}}")}

    with in_background(cluster.folder, "try", file, env=sandbox) as trying:
        eventually(lambda: "jobnet submit" in trying.log)
        for advice in re.findall("In another terminal: jobnet (.*)", trying.log):
            assert cluster.jobnet(*(blanks.get(word, word) for word in shlex.split(advice))).returncode == 0
        assert trying.wait() == 0


def test_it_says_how_to_get_past_a_clock_time(cluster, sandbox):
    file = cluster.write("{timezone: UTC, jobs: {late: {not_before: '47:59', command: true}}}")

    done = cluster.jobnet("try", file, "--date", "2020-01-01", env=sandbox)

    assert (done.returncode, "`not_before` of late" in done.stderr) == (0, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_stopping_it_ends_its_jobs_too(cluster, sandbox, number):
    stubborn = f"trap '' TERM; sleep 600 & {cluster.witness.command('gate')}"
    file = cluster.write({"jobs": {"job": {"for_each": "1..20", "command": stubborn}}})

    with in_background(cluster.folder, "try", file, env=sandbox) as trying:
        cluster.witness.await_starts(16)
        trying.send(number)
        trying.send(signal.SIGINT)
        assert trying.wait() == 130

    assert "Stopped" in trying.log
    assert (len(cluster.witness.starts), cluster.witness.ended) == (16, [])


def test_ctrl_c_while_it_starts_leaves_nothing_either(cluster, sandbox):
    file = cluster.write({"jobs": {"job": {"command": cluster.witness.command("gate")}}})

    with in_background(cluster.folder, "try", file, env=sandbox) as trying:
        eventually(lambda: list((cluster.folder / "home").glob("*/*.log")))
        trying.send(signal.SIGINT)
        assert trying.wait() == 130
