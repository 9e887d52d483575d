"""Stamps, previews of reruns, and reruns of what failed in one group."""

import pytest

from jobnet.errors import InputError
from jobnet.model.messages import Order
from jobnet.model.states import State

FAN = "{load: {for_each: 1..3}, report: {after: load}, tidy: {after: load, when: always}, apart: }"


def stamp(run, path=""):
    snapshot = run.snapshot()
    return snapshot.stamp(snapshot.root.locate(path))


def preview(run, *paths, **more):
    run.bench.load(run.id)
    try:
        return run.bench.engine.preview_rerun(Order(run.id, "preview_rerun", paths, **more))
    finally:
        run.bench.settle()


@pytest.fixture
def failed(bench):
    run = bench.submit(FAN)
    run.finish(**{"load[2]": 1, "apart": 1})
    return run


@pytest.mark.parametrize(
    ("paths", "only_failed", "jobs", "repeats"),
    [
        ((), False, "load[2] report tidy apart", 1),
        (("load",), True, "load[2] report tidy", 1),
        (("load",), False, "load[1] load[2] load[3] report tidy", 3),
        (("",), False, "load[1] load[2] load[3] report tidy apart", 3),
    ],
)
def test_a_preview_changes_nothing_and_names_what_the_rerun_then_sends(failed, paths, only_failed, jobs, repeats):
    stored, before = failed.bench.stored(failed.id), len(failed.sent)
    outline = preview(failed, *paths, only_failed=only_failed)
    assert (outline.jobs, outline.repeats) == (jobs.split(), repeats)
    assert (failed.bench.stored(failed.id).units, failed.actions) == (stored.units, [])

    with pytest.raises(InputError, match=f"would repeat {repeats} job"):
        failed.order("rerun", *paths, only_failed=only_failed, most_repeats=repeats - 1)
    failed.order("rerun", *paths, only_failed=only_failed, most_repeats=repeats)
    failed.finish()
    assert sorted(failed.sent[before:]) == sorted(jobs.split())


def test_a_rerun_of_what_failed_in_a_group_is_refused_if_nothing_in_it_did(bench):
    run = bench.submit(FAN)
    run.finish(apart=1)
    with pytest.raises(InputError, match="Nothing in load has failed"):
        run.order("rerun", "load", only_failed=True)


def test_a_rerun_of_what_failed_in_a_killed_group_leaves_another_killed_one_alone(bench):
    run = bench.submit("{one: {for_each: 1..2}, two: {for_each: 1..2}}")
    run.end("one[1]")
    run.order("kill")
    run.obey_stops()
    run.order("rerun", "one", only_failed=True)
    assert run.under_way == ["one[2]"]
    run.finish()
    assert (run.states("one two"), run.state) == ("succeeded killed", "failed")


@pytest.mark.parametrize("path", ["", "load", "load[2]"])
def test_a_stamp_is_stale_after_a_rerun_even_if_that_failed_alike(failed, path):
    seen = stamp(failed, path)
    failed.bench.pass_time(1)
    failed.order("rerun", path, seen=seen)
    failed.finish(**{"load[2]": 1, "apart": 1})
    sent = failed.sent
    for action, more in {"rerun": {}, "kill": {}, "mark": {"state": State.SUCCEEDED}}.items():
        with pytest.raises(InputError, match="has changed since you saw it"):
            failed.order(action, path, seen=seen, **more)
    assert failed.sent == sent


@pytest.mark.parametrize("path", ["", "load", "load[2]"])
def test_a_stamp_is_stale_after_a_mark(failed, path):
    seen = stamp(failed, path)
    failed.mark("load[2]", "succeeded")
    with pytest.raises(InputError, match="has changed since you saw it"):
        failed.order("rerun", path, seen=seen)


@pytest.mark.parametrize("action", ["hold", "release"])
def test_a_stale_order_does_not_take_back_a_skip(bench, action):
    run = bench.submit(FAN)
    seen = stamp(run, "report")
    run.order("skip", "report")
    with pytest.raises(InputError, match="It is now pending, and to be skipped"):
        run.order(action, "report", seen=seen)


def test_a_stamp_outlasts_the_progress_of_a_groups_jobs_and_a_failover(bench):
    run = bench.submit(FAN)
    seen = stamp(run)
    run.end("load[1]")
    run.end("load[2]", 1)
    bench.fail_over()
    assert run.order("kill", seen=seen) == "Killing net."
