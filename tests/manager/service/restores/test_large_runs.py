"""A large run that comes back without its definition, a page of claims at a time."""

from unittest.mock import Mock

from jobnet.broker.keys import Key
from jobnet.model.messages import Running
from jobnet.model.plan import Step
from jobnet_manager.engine import linking
from jobnet_manager.service.restores import recovery
from tests.manager.service.restores.night import HOUR_MS, done
from tests.support.harm import back_up


def forget_a_submitted_run(night, monkeypatch):
    monkeypatch.setattr(recovery, "_WAIT_MS_A_JOB", HOUR_MS)
    copy = back_up(night.cluster)
    origin = night.origin(run := night.submit())
    night.restore(copy)
    return run, origin


def page(run, number):
    return [done(run, f"p{number}/j{job}") for job in range(101)]


def test_each_job_is_built_once_however_many_pages_follow(night, monkeypatch):
    run, origin = forget_a_submitted_run(night, monkeypatch)
    monkeypatch.setattr(linking, "_add", built := Mock(wraps=linking._add))
    walked, walk = [], Step.walk
    monkeypatch.setattr(Step, "walk", lambda step: walked.append(step) or walk(step))
    monkeypatch.setattr(linking, "_clear_counters", linked := Mock(wraps=linking._clear_counters))

    for number in range(4):
        night.claim("h", run, origin, *page(run, number), done(run, f"p{number}/j0", 2))

    assert built.call_count == linked.call_count == 1 + 404
    assert len(walked) < 404  # Only the first page's are, as the run opens.
    assert list(night.cluster.states(run).values()).count("succeeded") == 404
    night.beat("h", "g")
    assert (night.context.engine.runs, night.redis.smembers(Key.RUNS_OPEN)) == ({}, set())


def test_the_next_manager_has_every_page_that_the_last_one_read(night, monkeypatch):
    run, origin = forget_a_submitted_run(night, monkeypatch)
    night.claim("h", run, origin, *page(run, 0))
    night.claim("h", run, origin, *page(run, 1), Running(f"{run}/a#1"))

    night.lead()
    night.claim("h", run, origin, *page(run, 2))

    states = night.cluster.states(run)
    assert (night.runs[run], states["a"], list(states.values()).count("succeeded")) == ("lost", "running", 303)
