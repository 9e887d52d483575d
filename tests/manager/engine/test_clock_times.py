"""`not_before`, and deadlines on any unit."""

from datetime import datetime

import pytest

from jobnet.model.messages import Running
from jobnet_manager.service.notices import wording
from tests.manager.engine.bench import Handle, plan_of

ZONE = {"timezone": "Europe/Berlin"}


def at(bench, time):
    bench.set_time(int(datetime.fromisoformat(time).timestamp() * 1000))
    return bench.settle()


def late(bench):
    return [path for kind, _, path in bench.notice_causes if kind == "late"]


@pytest.mark.parametrize(
    ("date", "time", "due"),
    [
        ("2027-03-26", "30:00", "2027-03-27T05:00Z"),
        ("2027-03-27", "30:00", "2027-03-28T04:00Z"),
        ("2027-03-28", "02:30", "2027-03-28T01:00Z"),
        ("2027-10-30", "26:30", "2027-10-31T00:30Z"),
    ],
)
def test_not_before_follows_the_wall_clock(bench, date, time, due):
    run = bench.submit({"a": {"not_before": time}}, date=date, **ZONE)
    bench.fail_over()
    bench.settle()
    assert (run.sent, bench.engine.next_wake()) == ([], datetime.fromisoformat(due).timestamp() * 1000)
    at(bench, due)
    assert run.sent == ["a"]


def test_a_skipped_job_keeps_its_successors_back_until_its_time_and_is_never_overdue(bench):
    run = bench.submit("{a: {not_before: '30:00', deadline: '30:00'}, b: {after: a}}", **ZONE)
    run.order("skip", "a")
    snapshot = run.snapshot()
    assert snapshot.explain(snapshot.root.locate("a"))[1] == (
        "a does not start before 06:00 on 2027-04-01 (Europe/Berlin). In its turn a is bypassed. Skipped by ann."
    )
    at(bench, "2027-04-01T04:00Z")
    assert (run.sent, run.summary.late) == (["b"], False)


def test_a_unit_of_a_run_that_has_not_started_is_overdue_and_told_once(bench):
    run = bench.submit("{net: {for_each: 1..3, jobs: {a: {deadline: '06:00'}}}, b: }", hold=True, **ZONE)
    at(bench, "2027-03-31T03:59Z")
    assert not run.summary.late
    [cause] = [cause for commit in at(bench, "2027-03-31T04:00Z") for cause in commit.notice_causes]
    notice = wording.of_cause(cause)
    assert notice.title == "jobnet: net: net[1]/a is overdue"
    assert "It has not even started by its deadline of 06:00 on 2027-03-31 (Europe/Berlin)." in notice.body
    bench.fail_over()
    run.order("release")
    run.finish()
    assert [run.record(path).overdue for path in ("net[3]/a", "net", "")] == [True, False, False]
    assert (run.summary.late, late(bench)) == (True, ["net[1]/a"])


def test_a_jobs_duration_counts_from_its_first_start_through_retries(bench):
    run = bench.submit("{a: {deadline: 10s, retry: {times: 1, delay: 1m}}}")
    bench.pass_time(60)
    run.report(Running(run.attempt("a")))
    run.end("a", 1)
    bench.fail_over()
    bench.pass_time(9)
    assert not late(bench)
    bench.pass_time(1)
    assert late(bench) == ["a"]


def test_deadlines_that_were_past_count_for_a_late_tick_but_not_for_a_backfill_or_a_rerun(bench):
    plan = plan_of("{a: {deadline: '06:00'}}", deadline="07:00", **ZONE)
    at(bench, "2027-03-31T01:00Z")
    in_time = Handle(bench, bench.add(plan))
    bench.settle()
    in_time.finish()
    at(bench, "2027-03-31T04:30Z")
    in_time.order("rerun", "")
    backfill = Handle(bench, bench.add(plan, backfill=True))
    tick = Handle(bench, bench.add(plan, by="schedule", version=1))
    by_hand = Handle(bench, bench.add(plan, version=1))
    bench.settle()
    assert [run.summary.late for run in (in_time, backfill, by_hand, tick)] == [False, False, False, True]
    at(bench, "2027-03-31T05:00Z")
    assert late(bench) == ["a", "", "", "", ""]


def test_a_rerun_long_after_a_duration_has_passed_pages_nobody(bench):
    run = bench.submit("{a: }", deadline="10s")
    run.finish(a=1)
    bench.pass_time(60)
    run.order("rerun")
    assert (run.summary.late, late(bench)) == (True, [])
