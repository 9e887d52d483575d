"""Orders for runs that are set aside."""

import pytest

from jobnet.broker.keys import HostKey, Key, RunKey
from jobnet.broker.stores.retiring import begin_retiring
from jobnet_manager.service.duties.ended_set_aside import close_ended_set_aside

QUEUE = {"name": "one", "overlap": "queue"}
MARKERS, PHASES = HostKey.MARKERS.of("h"), HostKey.PHASES.of("h")


@pytest.mark.parametrize("order", [("kill", "g"), ("kill",), ("rerun",)])
def test_no_kill_marker_is_left(term, cluster, order):
    run = cluster.submit({"g": {"jobs": {"a": {"command": "true"}}}})
    term.hear(1)
    term.go()
    term.fail_over(run)
    term.fail_over()
    term.redis.sadd(MARKERS, f"{run}/g/", "another/")
    term.order(run, *order)
    assert term.redis.smembers(MARKERS) == {b"another/"}


def test_a_kill_that_was_under_way_keeps_its_marker_when_the_run_is_taken_up(term):
    term.start(run := term.submit())
    term.order(run, "kill")
    term.fail_over(run)
    term.fail_over()
    assert "no longer set aside" in term.order(run, "rerun")
    assert term.redis.smembers(MARKERS) == {f"{run}/".encode()}


def test_a_run_with_a_damaged_chunk_can_be_killed(term):
    run = term.submit()
    term.redis.hset(RunKey.PACKED.of(run), "units 0", "junk")
    term.fail_over(run)
    term.order(run, "kill")
    assert term.context.runs.get(run).state == "killed"


@pytest.mark.parametrize("end", ["killed", "lost"])
@pytest.mark.parametrize("release", ["its job dies", "its host is retired"])
def test_an_ended_run_holds_the_next_up_while_a_host_has_its_job(term, cluster, end, release):
    term.start(run := term.submit(**QUEUE))
    queued = term.submit({"exec_agent": "g"}, **QUEUE)
    if end == "lost":
        term.lose(run)
    term.fail_over(run)
    if end == "killed":
        term.order(run, "kill")
    term.fail_over()
    term.go()
    assert term.state(queued) == "pending"
    term.vanish(f"{run}/a#1") if release == "its job dies" else begin_retiring(cluster.broker, "h")
    term.go()
    term.do(close_ended_set_aside)
    term.go()
    assert (term.state(queued), term.redis.smembers(Key.RUNS_OPEN)) == ("sent", {queued.encode()})


def test_a_run_whose_record_cannot_be_read_is_a_problem_until_it_is_killed_on_its_hosts(term):
    run = term.submit()
    term.redis.hset(Key.RUNS, run, "junk")
    term.fail_over()
    assert f"run_set_aside:{run}" in term.problems
    assert "End it with" in term.order(run, "rerun")
    term.order(run, "kill")
    assert not term.redis.exists(PHASES) and not term.problems
