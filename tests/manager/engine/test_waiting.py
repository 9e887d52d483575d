"""All that keeps a ready unit back: retries, max_parallel, resources, holds, wait_for and overlap."""

import pytest

from tests.manager.engine.bench import Bench


@pytest.fixture(params=[False, True], ids=["one manager", "a failover at every turn"])
def bench(request):
    class Flighty(Bench):
        def settle(self):
            super().settle()
            self.fail_over()
            return super().settle()

    return (Flighty if request.param else Bench)({"db": 2})


def test_retries_come_after_their_delay_and_run_out(bench):
    run = bench.submit("{a: {retry: {times: 2, delay: 10s}}, b: {after: a, when: failed}}")
    for attempt in (1, 2):
        run.end("a", 1)
        bench.pass_time(9.999)
        assert (run.states("a b"), len(run.sent)) == ("pending pending", attempt)
        bench.pass_time(0.001)
    run.end("a", 1)
    assert (run["a"], run.sent) == ("failed", ["a", "a", "a", "b"])
    assert [(past.record.attempt, past.record.state) for past in bench.history] == [(1, "failed"), (2, "failed")]


@pytest.mark.parametrize(
    ("on", "state", "reason", "tries"),
    [
        ("failed", "killed", "timeout", 1),
        ("failed", "failed_to_start", "class_waiting_full", 1),
        ("timeout", "killed", "timeout", 2),
        ("failed_to_start", "failed_to_start", "class_waiting_full", 2),
        ("failed, failed_to_start, timeout", "killed", "requested", 1),
        ("failed, failed_to_start, timeout", "lost", "process_gone", 1),
    ],
)
def test_only_the_ends_in_on_are_retried(bench, on, state, reason, tries):
    run = bench.submit({"a": {"retry": {"times": 1, "on": on.split(", ")}}})
    run.end_as("a", state, reason)
    assert len(run.sent) == tries


def test_a_job_that_fails_as_it_is_killed_is_not_retried(bench):
    run = bench.submit("{a: {retry: {times: 5}}}")
    run.order("kill", "a")
    run.end("a", 1)
    assert (run.state, run.sent) == ("failed", ["a"])


def test_max_parallel_lets_copies_go_in_file_order(bench):
    run = bench.submit("{job: {for_each: 1..4, max_parallel: 2}}")
    assert run.under_way == ["job[1]", "job[2]"]
    run.end("job[2]", 1)
    assert run.under_way == ["job[1]", "job[3]"]


def test_max_parallel_counts_a_nested_jobnet_once(bench):
    run = bench.submit("{a: , b: , net: {jobs: {x: , y: }}, c: , d: }", max_parallel=2)
    bench.report(run.exit("a"))
    run.end("b")
    assert run.under_way == ["net/x", "net/y", "c"]


def test_a_job_gives_up_its_places_between_retries(bench):
    run = bench.submit("{job: {for_each: 1..3, max_parallel: 2, uses: db, retry: {times: 1, delay: 1s}}}")
    run.end("job[1]", 1)
    bench.pass_time(1)
    assert run.under_way == ["job[2]", "job[3]"]
    run.end("job[3]")
    assert run.under_way == ["job[2]", "job[1]"]


def test_a_resource_goes_to_the_oldest_waiter_of_any_run(bench):
    first = bench.submit("{job: {for_each: 1..2, uses: db}, gate: , later: {after: gate, uses: db}}")
    second = bench.submit("{a: {uses: db}}")
    bench.pass_time(1)
    first.end("gate")
    first.end("job[1]")
    assert (second["a"], first["later"]) == ("sent", "pending")
    second.end("a", 1)
    assert first["later"] == "sent"


@pytest.mark.parametrize(
    "settle", [lambda run: run.mark("job[1]", "failed"), lambda run: run.end("job[1]")], ids=["mark", "late result"]
)
def test_a_lost_job_keeps_its_resource_past_its_run_until_it_is_settled(bench, settle):
    first = bench.submit("{job: {for_each: 1..2, uses: db}}")
    first.lose("job[1]")
    first.lose("job[2]")
    second = bench.submit("{a: {uses: db}, b: {uses: db}}")
    assert (first.state, second.sent) == ("lost", [])
    settle(first)
    assert second.sent == ["a"]


def test_a_held_or_killed_waiter_leaves_the_line(bench):
    run = bench.submit("{job: {for_each: 1..5, uses: db}}")
    run.order("hold", "job[3]")
    run.order("kill", "job[4]")
    run.end("job[1]")
    assert run.under_way == ["job[2]", "job[5]"]


def test_a_resource_that_the_manager_lacks_fails_the_job(bench):
    run = bench.submit("{a: {uses: tape}}")
    assert (run["a"], run.record("a").reason) == ("failed_to_start", "unknown_resource")


def test_a_held_unit_waits_for_its_release_and_holds_no_place(bench):
    run = bench.submit("{fan: {for_each: 1..2, hold: true}, a: , b: {after: a}}", max_parallel=1)
    run.order("hold", "b")
    run.end("a")
    assert (run.state, run.under_way) == ("running", [])
    run.order("release", "fan")
    assert run.under_way == ["fan[1]", "fan[2]"]
    run.order("release", "b")
    run.finish()
    assert run.state == "succeeded"


def test_a_held_unit_is_skipped_like_any_other_and_held_again_on_a_rerun(bench):
    run = bench.submit("{a: , b: {after: a, hold: true}}")
    run.end("a", 1)
    assert run.state == "failed"
    run.order("rerun")
    run.end("a")
    assert run["b"] == "pending"


def test_wait_for_a_jobnet_needs_a_good_end_on_the_same_date(bench):
    waiter = bench.submit("{close: {wait_for: {jobnet: close}}, b: {after: close}}")
    bench.submit("{a: }", name="close", date="2027-03-30").end("a")
    bench.submit("{a: }", name="other").end("a")
    (close := bench.submit("{a: }", name="close")).end("a", 1)
    assert (waiter["close"], waiter.sent) == ("running", [])
    close.order("rerun")
    close.end("a")
    assert waiter.sent == ["b"]
    assert bench.submit("{close: {wait_for: {jobnet: close}}}").state == "succeeded"


@pytest.mark.parametrize("awaited", [{"jobnet": "close"}, {"file": "/in/${JOBNET_DATE}.csv"}])
def test_a_wait_ends_at_its_timeout(bench, awaited):
    run = bench.submit({"a": {"wait_for": awaited, "timeout": "2h"}})
    bench.pass_time(7199)
    assert (run.state, bench.stops) == ("running", [])
    bench.pass_time(1)
    run.obey_stops()
    assert (run["a"], run.record("a").reason) == ("killed", "timeout")
    assert run.record("a").message.startswith(("close had not ended well", "/in/2027-03-31.csv did not arrive"))


def test_overlap_queue_starts_runs_one_by_one_in_order(bench):
    runs = [bench.submit("{a: }", overlap="queue") for _ in range(4)]
    assert [run.state for run in runs] == ["running", "pending", "pending", "pending"]
    runs[1].order("kill")
    runs[0].end("a", 1)
    assert [run.state for run in runs] == ["failed", "killed", "running", "pending"]


def test_overlap_skip_counts_any_live_run_of_the_name(bench):
    live = bench.submit("{a: }")
    skipped = bench.submit("{a: }", overlap="skip")
    assert (skipped.state, skipped["a"], skipped.sent) == ("skipped", "skipped", [])
    assert bench.submit("{a: }", overlap="skip", name="other").state == "running"
    live.end("a")
    skipped.order("rerun")
    assert skipped.sent == ["a"]


def test_overlap_allow_runs_side_by_side(bench):
    assert [bench.submit("{a: }").state for _ in range(2)] == ["running", "running"]


@pytest.mark.parametrize("overlap", ["queue", "skip"])
def test_a_rerun_queues_behind_a_live_run_of_its_name(bench, overlap):
    (old := bench.submit("{a: }", overlap=overlap)).end("a", 1)
    new = bench.submit("{a: }", overlap=overlap)
    old.order("rerun")
    assert (old.state, old.sent) == ("pending", ["a"])
    new.end("a")
    assert old.sent == ["a", "a"]


def test_a_run_is_late_once_and_goes_on(bench):
    run = bench.submit("{a: }", deadline="4h")
    bench.pass_time(4 * 3600 - 1)
    assert not bench.summary(run.id).late
    bench.pass_time(1)
    bench.pass_time(1)
    assert (bench.summary(run.id).late, run.state, bench.notice_causes) == (True, "running", [("late", run.id, "")])


def test_a_deadline_counts_from_the_start_and_not_after_the_end(bench):
    first, queued = (bench.submit("{a: }", deadline="10s", overlap="queue") for _ in range(2))
    bench.pass_time(9)
    first.end("a")
    bench.pass_time(9)
    assert not bench.summary(first.id).late
    assert not bench.summary(queued.id).late


def test_a_run_that_ends_past_its_deadline_while_no_manager_is_up_is_late(bench):
    run = bench.submit("{a: }", deadline="10s")
    bench.set_time(bench.now + 60_000)
    bench.fail_over()
    run.end("a")
    assert bench.summary(run.id).late


def test_a_timed_out_wait_for_what_looks_like_a_pattern_says_that_it_is_none(bench):
    run = bench.submit("{a: {wait_for: {file: '/in/*.csv'}, timeout: 1s}, b: {wait_for: {file: /in/b}, timeout: 1s}}")
    bench.pass_time(1)
    run.obey_stops()
    assert "not a glob" in run.record("a").message
    assert run.record("b").message == "/in/b did not arrive within the timeout of 1s."
