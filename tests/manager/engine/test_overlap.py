"""Which runs count as live for `overlap`, and what a queued run says and tells."""

import msgspec
import pytest

from jobnet.model.records import RunRecord
from jobnet.model.states import State

JOBS = "{a: {exec_agent: far}}"

WAYS_OUT = {
    "its result arrives": lambda run: run.end("a"),
    "it is marked": lambda run: run.mark("a", "failed"),
    "it is rerun": lambda run: [run.order("rerun", "a", force=True), run.end("a")],
    "its host is retired": lambda run: [run.bench.engine.forget_host("far"), run.bench.settle()],
    "its process is found gone": lambda run: run.end_as("a", "lost", "process_gone"),
}


def submit(bench, count, overlap="queue", by="ann"):
    return [bench.submit(JOBS, name="often", overlap=overlap, by=by) for _ in range(count)]


@pytest.mark.parametrize("way_out", WAYS_OUT)
def test_a_job_lost_with_its_host_keeps_the_next_run_queued_until(bench, way_out):
    first, second = submit(bench, 2)
    first.lose("a")
    bench.fail_over()
    bench.engine.forget_host("another")
    bench.settle()
    assert (first.state, second.state) == ("lost", "pending")
    assert second.summary.message == "Queued behind run r1, whose lost job may still run (overlap: queue)."
    assert (first.summary.lost_jobs, bench.engine.live_run_named("often")) == (1, "r1")
    WAYS_OUT[way_out](first)
    assert (first.summary.lost_jobs, second.sent, bench.open_runs) == (0, ["a"], {"r2"})


def test_a_run_is_skipped_while_a_lost_job_may_still_run(bench):
    submit(bench, 1)[0].lose("a")
    [second] = submit(bench, 1, "skip")
    assert second.summary.message == "Not run, because run r1, whose lost job may still run, was live (overlap: skip)."


def test_a_job_whose_process_is_gone_holds_up_nothing(bench):
    first, second = submit(bench, 2)
    first.end_as("a", "lost", "process_gone")
    assert (first.summary.lost_jobs, second.sent) == (0, ["a"])


def test_a_run_that_ended_without_a_count_of_lost_jobs_holds_up_nothing_when_loaded(bench):
    [first] = submit(bench, 1)
    first.lose("a")
    bench.stored_runs["r1"] = msgspec.json.encode(msgspec.structs.replace(first.summary, lost_jobs=0))
    bench.fail_over()
    assert bench.engine.live_run_named("often") is None
    assert submit(bench, 1)[0].sent == ["a"]


def test_a_run_that_is_set_aside_counts_as_live_until_it_is_closed(bench):
    bench.engine.open_set_aside(RunRecord("odd", "often", "2027-03-30", state=State.RUNNING))
    [run] = submit(bench, 1)
    assert run.summary.message == "Queued behind run odd, which is set aside (overlap: queue)."
    bench.engine.close("odd")
    bench.settle()
    assert run.sent == ["a"]


def test_a_queued_run_names_the_one_just_ahead_and_no_other_is_written(bench):
    first, _, third, fourth, fifth = submit(bench, 5)
    assert fourth.summary.message == "Queued behind run r3 (overlap: queue)."
    third.order("kill")
    assert fourth.summary.message == "Queued behind run r2 (overlap: queue)."
    bench.report(first.exit("a"))
    assert {change.record.id for commit in bench.settle() for change in commit.changed} == {"r1", "r2"}
    assert fifth.summary.message == "Queued behind run r4 (overlap: queue)."


def test_the_first_tick_that_must_queue_is_told_once(bench):
    [first, by_hand], ticks = submit(bench, 2), submit(bench, 3, by="schedule")
    bench.fail_over()
    for run in first, by_hand, *ticks[:2]:
        run.end("a")
    submit(bench, 1, by="schedule")
    assert [run for kind, run, _ in bench.notice_causes if kind == "blocked"] == ["r3", "r6"]
