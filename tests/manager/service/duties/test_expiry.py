"""Runs expire by the time that managers have led, whatever the broker's clock says."""

from types import SimpleNamespace

import msgspec
import pytest

from jobnet.broker.keys import Key
from jobnet.broker.manager import stopwatch
from jobnet_manager.service.duties.expiry import expire_runs
from tests.support.history import DAY_MS, History, copies, plan_of


@pytest.fixture
def history(cluster):
    return History(cluster)


@pytest.fixture
def lead_for(history, monkeypatch):
    """Lets days go by on the stopwatch's monotonic clock, and gives the runs that are then kept."""
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(stopwatch, "time", clock)

    def lead_for(days, now=None):
        history.do(expire_runs, now=now)
        later = clock.monotonic() + days * DAY_MS / 1000
        clock.monotonic = lambda: later
        history.do(expire_runs, now=now)
        return [record.id for record in history.runs.newest_first()]

    return lead_for


def test_a_clock_that_is_40_days_ahead_for_hours_expires_nothing_even_across_managers(history, lead_for, monkeypatch):
    run, ahead = history.run(plan_of(copies(1))), history.now + 40 * DAY_MS
    assert lead_for(34) == lead_for(0.25, ahead) == [run]

    monkeypatch.setattr(stopwatch, "_THIS_PROCESS", b"the next manager")

    assert lead_for(0.25, ahead) == lead_for(0.25) == [run]
    assert lead_for(0.5) == []


@pytest.mark.parametrize("days_off", [-40, 40])
def test_a_run_that_ended_under_a_wrong_clock_is_kept_as_long_as_any(history, lead_for, days_off):
    true_time = history.now
    history.now += days_off * DAY_MS
    run = history.run(plan_of(copies(1)))

    assert lead_for(34.9, true_time) == [run]
    assert lead_for(0.2, true_time) == []


def test_a_run_whose_lost_job_may_still_run_does_not_expire_or_hold_up_others(history, lead_for):
    lost, other = (history.run(plan_of(copies(1))) for _ in range(2))
    record = history.runs.get(lost)
    record.lost_jobs = 1
    history.redis.hset(Key.RUNS, lost, msgspec.json.encode(record))

    assert set(lead_for(1)) == {lost, other}
    assert lead_for(100) == [lost]


def test_the_refusal_counts_of_a_mistyped_host_go_with_its_run(history, lead_for):
    history.run(plan_of({host: {"command": "true", "exec_agent": host} for host in ("app", "apq")}))
    history.redis.sadd(Key.HOSTS, "app")
    history.redis.hset(Key.REFUSALS, mapping={"app  host_full": 1, "apq  host_unreachable": 1})

    lead_for(36)

    assert history.redis.hkeys(Key.REFUSALS) == [b"app  host_full"]
