"""Slack marks come round again, so a service that a job started long ago can share one with a job of today."""

import ctypes
import os
import signal
import subprocess

import pytest

from jobnet_agent.keeper import procfs
from jobnet_agent.keeper.killing import Kill, survey
from jobnet_agent.keeper.running_process import RunningProcess
from jobnet_agent.state.journal import StartRecord
from tests.support.network import needs_root
from tests.support.waiting import eventually

SLACK_NS = 50_007
SET_CHILD_SUBREAPER = 36


@pytest.fixture
def as_subreaper():
    prctl = ctypes.CDLL(None).prctl
    prctl(SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    yield
    prctl(SET_CHILD_SUBREAPER, ctypes.c_ulong(0))


def members_of_a_job_started_at(started_ms):
    start = StartRecord("", procfs.boot_id(), procfs.identify(os.getpid()), started_ms)
    survey([kill := Kill(RunningProcess("run/job#1", start, slack_mark=SLACK_NS))])
    return {member.id.pid for member in kill.members}


@needs_root
def test_a_service_older_than_the_job_is_spared_though_it_has_a_new_worker(as_subreaper):
    script = f"echo {SLACK_NS} > /proc/$$/timerslack_ns; read go; echo $(sleep 600 > /dev/null & echo $!); read stop"
    before_ms = procfs.uptime_ms()
    with subprocess.Popen(["sh", "-c", script], stdin=-1, stdout=-1, bufsize=0, start_new_session=True) as service:
        eventually(lambda: not procfs.may_have_started_since(procfs.identify(service.pid), procfs.uptime_ms()))
        after_ms = procfs.uptime_ms()
        service.stdin.write(b"\n")
        worker = int(service.stdout.readline())
        try:
            assert members_of_a_job_started_at(before_ms) == {service.pid, worker}
            assert members_of_a_job_started_at(after_ms) == set()
        finally:
            os.kill(worker, signal.SIGKILL)
            os.waitpid(worker, 0)
