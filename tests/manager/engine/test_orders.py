"""kill, rerun and mark."""

import pytest

from jobnet.errors import InputError
from jobnet.model.messages import Order
from jobnet.model.records import PastAttempt

CHAIN = "{a: , b: {after: a}, c: {after: b}, apart: }"


def rerun(run, *paths, force=False, **codes):
    """The jobs that it sends, when each ends with its code."""
    before = len(run.sent)
    run.order("rerun", *paths, force=force)
    run.finish(**codes)
    return " ".join(run.sent[before:])


def test_killing_a_run_stops_what_was_sent_and_skips_the_rest(bench):
    run = bench.submit("{net: {jobs: {a: , tidy: {after: a, when: always}}}, fix: {after: net, when: failed}}")
    run.order("kill")
    assert (run.state, bench.markers) == ("running", {("local", "r1/")})
    run.obey_stops()
    assert run.states("net net/a net/tidy fix") == "killed killed skipped skipped"
    assert (run.state, bench.markers) == ("killed", set())


def test_killing_a_jobnet_fails_the_run_and_lets_repairs_follow(bench):
    run = bench.submit("{net: {jobs: {a: , tidy: {after: a, when: always}}}, fix: {after: net, when: failed}}")
    run.order("kill", "net")
    run.obey_stops()
    run.finish()
    assert (run.states("net net/tidy fix"), run.state) == ("killed skipped succeeded", "failed")


def test_what_follows_a_killed_pending_job_still_waits_for_what_precedes_it(bench):
    run = bench.submit("{a: , b: {after: a}, tidy: {after: b, when: always}}")
    run.order("kill", "b")
    assert run.states("b tidy") == "killed pending"
    run.lose("a")
    assert run["tidy"] == "skipped"


def test_a_kill_reaches_a_lost_job_even_after_a_mark(bench):
    run = bench.submit("{a: }")
    run.lose("a")
    run.mark("a", "failed")
    run.order("kill")
    assert [stop.attempt for _, stop in bench.stops] == ["r1/a#1"]


def test_a_rerun_goes_on_from_the_failure(bench):
    run = bench.submit(CHAIN)
    run.finish(b=1)
    assert (rerun(run), run.state, run.record("b").attempt) == ("b c", "succeeded", 2)
    assert [(past.path, past.record.state) for past in bench.history if isinstance(past, PastAttempt)] == [
        ("b", "failed")
    ]


def test_a_rerun_goes_on_after_a_kill(bench):
    run = bench.submit(CHAIN)
    run.end("a")
    run.order("kill")
    run.end("apart")
    run.obey_stops()
    assert (rerun(run), run.state) == ("b c", "succeeded")


def test_a_rerun_of_a_live_run_leaves_other_branches_alone(bench):
    run = bench.submit(CHAIN)
    run.end("a", 1)
    run.order("rerun")
    assert (run.under_way, run.states("b c")) == (["apart", "a"], "pending pending")


def test_a_path_reruns_that_unit_and_all_after_it(bench):
    run = bench.submit("{a: , net: {after: a, jobs: {x: , y: {after: x}, z: }}, last: {after: net}}")
    run.finish()
    assert rerun(run, "net/y") == "net/y last"
    assert rerun(run, "") == "a net/x net/z net/y last"
    assert run.actions == ["rerun net/y", "rerun --all"]


def test_a_rerun_repeats_always_units_downstream_and_judges_conditions_anew(bench):
    run = bench.submit("""
        a: {exit_codes: {warning: 1}}
        repair: {after: a, when: failed}
        tidy: {after: a, when: always}
        reindex: {after: a, when: {exit_code: 1}}
        apart:
        tidy_apart: {after: apart, when: always}""")
    run.finish(a=2, repair=2)
    assert (rerun(run, a=1), run["repair"], run.state) == ("a tidy reindex", "skipped", "warning")


def test_a_rerun_keeps_the_order_through_units_that_it_does_not_repeat(bench):
    run = bench.submit("{a: , repair: {after: a, when: failed}, tidy: {after: repair, when: always}}")
    run.finish(a=1)
    run.order("rerun")
    assert (run.under_way, run["repair"]) == (["a"], "succeeded")
    run.end("a")
    assert run.under_way == ["tidy"]


def test_an_always_job_is_not_repeated_without_the_work_that_it_follows(bench):
    run = bench.submit("""
        a:
        tidy: {after: a, when: always}
        net: {after: tidy, jobs: {work: , clean: {after: work, when: always}}}""")
    run.finish(a=1)
    assert rerun(run) == "a tidy"


def test_a_rerun_brings_fresh_retries_and_fresh_outputs(bench):
    run = bench.submit("{a: {retry: {times: 1}, outputs: [N, OLD]}, b: {after: a, when: always}}")
    run.end("a", 1)
    run.end("a", 1, N="old", OLD="old")
    run.end("b")
    run.order("rerun")
    run.end("a", 1)
    run.end("a", N="new")
    assert (run.job("b").env["N"], run.job("b").env.get("OLD")) == ("new", None)


def test_a_lost_job_is_rerun_only_by_name_and_by_force(bench):
    run = bench.submit(CHAIN)
    run.lose("a")
    run.end("apart", 1)
    assert (rerun(run), run.state) == ("apart", "lost")
    for paths, force in [((), False), (("a",), False), (("",), True)]:
        with pytest.raises(InputError, match="named, with --force"):
            run.order("rerun", *paths, force=force)
    assert (rerun(run, "a", force=True), run.state) == ("a b c", "succeeded")


def test_a_result_for_a_replaced_attempt_goes_only_in_the_history(bench):
    run = bench.submit("{a: }")
    result = run.exit("a", 7)
    run.lose("a")
    run.order("rerun", "a", force=True)
    run.report(result)
    assert (run["a"], bench.history[-1].record.exit_code, bench.history[-1].record.reported_late) == ("sent", 7, True)


@pytest.mark.parametrize(("code", "sent"), [(0, "b c"), (1, "a b c")])
def test_a_rerun_heeds_a_late_result(bench, code, sent):
    run = bench.submit(CHAIN)
    run.lose("a")
    run.finish()
    run.end("a", code)
    assert (rerun(run), run.state, run.record("a").reported_late) == (sent, "succeeded", False)


def test_a_mark_starts_nothing_and_the_run_stays_failed_until_a_rerun(bench):
    run = bench.submit(CHAIN)
    run.lose("a")
    run.finish()
    assert run.mark("a", "succeeded").endswith("jobnet rerun r1")
    assert (run.states("a b"), run.state) == ("succeeded skipped", "failed")
    assert (rerun(run), run.state) == ("b c", "succeeded")


def test_marking_the_only_failure_mends_its_jobnets(bench):
    run = bench.submit("{net: {jobs: {a: }}}")
    run.end("net/a", 1)
    run.mark("net/a", "succeeded")
    assert run["net"] == run.state == "succeeded"


def test_a_mark_lifts_the_doubt_from_units_still_to_come(bench):
    run = bench.submit("{a: , b: {after: a}, slow: , tidy: {after: [b, slow], when: always}}")
    run.lose("a")
    run.mark("a", "failed")
    run.end("slow")
    assert run["tidy"] == "sent"


def test_a_late_result_does_not_undo_a_mark(bench):
    run = bench.submit("{a: }")
    run.lose("a")
    run.mark("a", "succeeded")
    run.end("a", 1)
    assert run.state == run["a"] == "succeeded"


def test_a_jobnet_skipped_on_a_rerun_does_not_hide_its_lost_job(bench):
    run = bench.submit("{a: , repair: {after: a, when: failed, jobs: {x: , y: }}}")
    run.end("a", 1)
    run.lose("repair/x")
    run.end("repair/y", 1)
    assert (rerun(run), run.state) == ("a", "lost")


def test_a_refusal_by_the_manager_stays_in_the_history(bench):
    run = bench.submit("{a: {uses: tape}}")
    run.order("rerun")
    assert bench.history[-1].record.reason == "unknown_resource"


def test_a_rerun_of_a_job_between_its_tries_says_how_to_cut_the_delay_short(bench):
    run = bench.submit("{a: {retry: {times: 1, delay: 1h}}}")
    run.end("a", 1)
    with pytest.raises(InputError, match="waits for a retry"):
        run.order("rerun", "a")
    run.order("kill", "a")
    run.order("rerun", "a")
    assert run.sent == ["a", "a"]


@pytest.mark.parametrize(
    ("order", "fix"),
    [
        (Order("r1", "rerun", ("live",)), "end it with `jobnet kill`"),
        (Order("r1", "rerun", ("done",)), "live is still sent, and comes after"),
        (Order("r1", "rerun", ("later",)), "has not run yet"),
        (Order("r1", "rerun", ("unneeded",)), "would be skipped"),
        (Order("r1", "rerun", ("dome",)), 'Did you mean "done"'),
        (Order("r1", "rerun"), "name its path or use --all"),
        (Order("r1", "mark", ("live",), state="failed"), "only an ended job"),
        (Order("r1", "mark", ("",), state="failed"), "Mark one of those"),
        (Order("r1", "mark", ("done",), state="lost"), "`succeeded` or `failed`"),
        (Order("r1", "hold", ("live",)), "Hold a unit that comes after it"),
        (Order("r1", "release", ("later",)), "is not held"),
    ],
)
def test_a_senseless_order_names_the_fix_and_changes_nothing(bench, order, fix):
    run = bench.submit("{done: , live: {after: done}, later: {after: live}, unneeded: {after: done, when: failed}}")
    run.end("done")
    with pytest.raises(InputError, match=fix):
        bench.carry_out(order)
    assert not bench.commit().changed
    assert not bench.history


def test_nothing_in_a_jobnet_is_rerun_while_it_is_being_killed(bench):
    run = bench.submit("{a: , b: }")
    run.end("a", 1)
    run.order("kill")
    with pytest.raises(InputError, match="still being killed"):
        run.order("rerun")


def test_time_at_work_leaves_out_the_gap_before_each_rerun(bench):
    run = bench.submit("{net: {jobs: {a: }}}")
    for code in 1, 1, 0:
        bench.pass_time(2)
        run.end("net/a", code)
        bench.pass_time(300)
        if code:
            run.order("rerun")
    assert [record.worked_ms(bench.now) for record in (run.summary, run.record("net"))] == [6000, 6000]
