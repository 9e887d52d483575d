"""Wall clocks that are wrong, or that jump."""

import sys
import time
from datetime import timedelta

import pytest

from jobnet.model.times import instant
from tests.support.harm import WallClock, await_results, await_time, outcomes, start_manager, through


def assert_times_are_the_brokers(cluster, status):
    now, slack = instant(cluster.broker.time()), timedelta(seconds=5)
    for job in status.jobs:
        assert status.submitted_at - slack <= job.started_at <= job.ended_at <= now + slack, job


@pytest.mark.parametrize("offset_s", [600, -600])
def test_clocks_ten_minutes_off_cause_no_delay_and_no_false_timeout(cluster, offset_s):
    start_manager(cluster, "--keep", "5m", env=WallClock(cluster.folder / "manager.clock", -offset_s).env)
    cluster.start_agent("agent1", env=WallClock(cluster.folder / "agent.clock", offset_s).env)
    run = cluster.submit(
        {
            "lasts": {"command": f"sleep 1.5; {sys.executable} -c 'import time; print(time.time())'", "timeout": "5m"},
            "retried": {"command": "test $JOBNET_ATTEMPT = 2", "retry": {"times": 1, "delay": "0.2s"}},
            "overruns": {"command": "sleep 600", "timeout": "0.2s"},
        }
    )

    status = cluster.wait(run)

    ok = ("succeeded", 0)
    assert outcomes(status) == {"lasts": ok, "retried": ok, "overruns": ("killed", "timeout")}
    assert abs(float(cluster.client.logs(run, "lasts")) - time.time() - offset_s) < 120
    assert_times_are_the_brokers(cluster, status)
    assert cluster.client.host("agent1").online


def test_clocks_that_jump_an_hour_end_nothing_early_and_misdate_nothing(cluster, proxy):
    clock, witness = WallClock(cluster.folder / "clock", 0), cluster.witness
    start_manager(cluster, env=clock.env)
    agent = cluster.start_agent("agent1", env=clock.env | through(proxy))
    run = cluster.submit({name: {"command": witness.command(name), "timeout": "5m"} for name in ("before", "after")})
    witness.await_starts(2)
    proxy.cut()
    witness.open("before")
    await_results(agent, 1)

    clock.set(3600)
    await_time(cluster, 1.5)
    proxy.mend()
    cluster.await_counts(run, running=1, succeeded=1)
    witness.open("after")

    status = cluster.wait(run)
    assert status.ended_well
    assert_times_are_the_brokers(cluster, status)
