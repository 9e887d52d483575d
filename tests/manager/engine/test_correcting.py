"""A rerun with a corrected plan."""

import pytest

from jobnet.errors import InputError
from tests.manager.engine.bench import plan_of


def test_a_rerun_sends_the_corrected_command_and_leaves_a_running_job_alone(bench):
    run = bench.submit("{a: {command: typo}, b: {after: a}, long: {command: old}}")
    run.end("a", 127)
    run.order("rerun", plan=plan_of("{a: {command: right}, b: {after: a, command: too}, long: {command: newer}}"))
    bench.fail_over()
    run.finish()
    assert [run.job(path).command for path in ("a", "b", "long")] == ["right", "too", "old"]
    assert run.state == "succeeded"


@pytest.mark.parametrize(
    ("corrected", "difference"),
    [
        ("{a: , net: {after: a, jobs: {x: }}}", "has no net/y"),
        ("{a: , net: {after: a}}", "has no net/x"),
        ("{a: , net: {after: a, jobs: {x: , y: }}, z: }", "adds z"),
        ("{a: , net: {after: a, jobs: {y: , x: }}}", "has net/y above net/x"),
        ("{a: , net: {jobs: {x: , y: }}}", "has net after nothing, and the run has it after a"),
        ("{a: {for_each: 1..2}, net: {after: a, jobs: {x: , y: }}}", "changes the `for_each` of a"),
    ],
)
def test_other_units_or_another_order_are_refused_by_the_first_difference(bench, corrected, difference):
    run = bench.submit("{a: , net: {after: a, jobs: {x: , y: }}}")
    run.finish(a=1)
    with pytest.raises(InputError, match=f"The corrected definition {difference}"):
        run.order("rerun", plan=plan_of(corrected))


def test_a_refused_rerun_keeps_the_old_plan(bench):
    run = bench.submit("{a: , b: {after: a, command: old}}")
    with pytest.raises(InputError, match="a is still sent, and the corrected definition changes its `uses`"):
        run.order("rerun", plan=plan_of("{a: {uses: db}, b: {after: a}}"))
    with pytest.raises(InputError, match="b has not run yet"):
        run.order("rerun", "b", plan=plan_of("{a: , b: {after: a, command: new}}"))
    run.finish()
    assert run.job("b").command == "old"
    with pytest.raises(InputError, match="Nothing in this run has failed"):
        run.order("rerun", plan=plan_of("{a: , b: {after: a, command: new}}"))


@pytest.mark.parametrize("fails_over", [False, True])
def test_a_live_run_in_which_nothing_has_failed_takes_a_correction_and_keeps_its_place(bench, fails_over):
    root = {"name": "daily", "overlap": "queue"}
    running, queued = (bench.submit("{a: , b: {after: a, command: typo}}", **root) for _ in range(2))
    for run in (queued, running):
        run.order("rerun", plan=plan_of("{a: , b: {after: a, command: right}}", **root))
    if fails_over:
        bench.fail_over()
    assert (running.under_way, queued.state) == (["a"], "pending")
    for run in (running, queued):
        run.finish()
        assert (run.state, run.job("b").command) == ("succeeded", "right")
    assert len(bench.sent) == 4


def test_a_job_in_line_for_a_resource_that_it_no_longer_uses_goes_at_once(bench):
    bench.submit("{x: {uses: db, for_each: 1..2}}")
    run = bench.submit("{a: , b: {uses: db}}")
    run.end("a", 1)
    run.order("rerun", plan=plan_of("{a: , b: }"))
    assert run.under_way == ["a", "b"]
