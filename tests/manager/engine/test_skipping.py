"""`skip`, a hold on the root, and orders that were given before the run existed."""

import pytest

from jobnet.errors import InputError
from jobnet.model.messages import Order
from tests.manager.engine.bench import Handle, plan_of

CHAIN = "{a: , b: {after: a}, c: {after: b}}"


def test_a_skipped_job_is_bypassed_in_its_turn_and_its_successors_go_on(bench):
    run = bench.submit(CHAIN)
    assert run.order("skip", "b", note="no feed") == "Skipping b: it is bypassed when its turn comes."
    bench.fail_over()
    assert run.states("b c") == "pending pending"
    run.finish()
    assert (run.sent, run["b"], run.state) == (["a", "c"], "bypassed", "succeeded")
    assert run.record("b").message == "Skipped by ann: no feed"
    assert [kind for kind, *_ in bench.notice_causes] == ["ended"]


def test_a_skip_lets_nothing_past_a_failure_and_lasts_until_a_rerun_names_its_unit(bench):
    run = bench.submit(CHAIN)
    run.order("skip", "b")
    run.finish(a=1)
    assert run.states("b c") == "skipped skipped"
    assert run.order("rerun") == "Rerunning 2 jobs: a and c. Still to be skipped: b."
    run.finish()
    run.order("rerun", "")
    run.finish()
    assert run.sent == ["a", "a", "c", "a", "c"]
    run.order("rerun", "b")
    run.finish()
    assert run.sent[5:] == ["b", "c"]


def test_a_job_that_a_failure_kept_from_running_can_be_skipped_before_the_rerun(bench):
    run = bench.submit(CHAIN)
    run.finish(a=1)
    assert run.order("skip", "b") == "Skipping b: it is bypassed if a rerun reaches it."
    run.order("rerun")
    run.finish()
    assert run.sent == ["a", "a", "c"]


def test_conditions_after_a_skipped_job_see_no_failure_no_exit_code_and_no_outputs(bench):
    run = bench.submit("""
        gate:
        a: {after: gate, outputs: [DIR]}
        repair: {after: a, when: failed}
        by_code: {after: a, when: {exit_code: 0}}
        needs: {after: a, workdir: "${DIR}"}
    """)
    assert run.order("skip", "a").endswith("Later jobs will not get its outputs: DIR.")
    run.finish()
    assert run.states("repair by_code needs") == "skipped bypassed failed_to_start"


@pytest.mark.parametrize(
    ("orders", "state"),
    [("skip release", "sent"), ("hold skip", "bypassed"), ("skip hold", "pending"), ("hold skip release", "sent")],
)
def test_the_last_word_on_a_unit_counts(bench, orders, state):
    run = bench.submit(CHAIN)
    for action in orders.split():
        run.order(action, "b")
    run.end("a")
    assert run["b"] == state


def test_what_has_started_cannot_be_skipped_nor_an_applied_skip_taken_back(bench):
    run = bench.submit("{a: {retry: {times: 1, delay: 9s}}, net: {hold: true, jobs: {x: }}}")
    with pytest.raises(InputError, match="a has started and is sent"):
        run.order("skip", "a")
    run.end("a", 1)
    with pytest.raises(InputError, match="a has started and waits for a retry"):
        run.order("skip", "a")
    run.order("skip", "net")
    with pytest.raises(InputError, match=r"already been bypassed\. To run it after all: jobnet rerun r1 net"):
        run.order("release", "net")
    with pytest.raises(InputError, match=r"Nothing in net runs while its skip stands.*jobnet rerun r1 net"):
        run.order("rerun", "net/x")


def test_a_held_run_keeps_later_dates_queued_until_it_is_skipped(bench):
    held = bench.submit(CHAIN, date="2027-03-30", name="daily", overlap="queue", hold=True)
    later = bench.submit(CHAIN, name="daily", overlap="queue")
    assert later.summary.message == "Queued behind run r1, which is held (overlap: queue)."
    held.order("skip")
    assert (held.state, held.states("a c"), held.sent, later.sent) == ("bypassed", "bypassed bypassed", [], ["a"])


def ahead(bench, *orders):
    orders = [Order("", action, tuple(paths), by="bob", at=7) for action, *paths in map(str.split, orders)]
    return Handle(bench, bench.add(plan_of(CHAIN), orders_ahead=orders))


def test_orders_ahead_apply_once_before_anything_starts(bench):
    run = ahead(bench, "skip a", "hold b")
    bench.fail_over()
    bench.settle()
    assert (run.states("a b"), run.sent) == ("bypassed pending", [])
    run.order("release", "b")
    bench.fail_over()
    run.finish()
    assert run.sent == ["b", "c"]
    assert run.actions == ["skip a", "hold b", "release b"]
    assert (bench.history[0].by, bench.history[0].at) == ("bob", 7)


@pytest.mark.parametrize("action", ["hold", "skip"])
def test_an_order_ahead_for_a_unit_that_is_gone_holds_the_run_and_is_told(bench, action):
    run = ahead(bench, f"{action} old", "release")
    bench.settle()
    assert (run.sent, bench.notice_causes) == ([], [("blocked", "r1", "")])
    snapshot = run.snapshot()
    assert f"bob asked to {action} old, which this run's definition" in snapshot.explain(snapshot.root)[1]
    run.order("release")
    assert run.sent == ["a"]


def test_an_order_ahead_that_was_taken_back_holds_nothing(bench):
    run = ahead(bench, "hold old", "release old")
    bench.settle()
    assert (run.sent, run.actions) == (["a"], ["hold old", "release old"])
