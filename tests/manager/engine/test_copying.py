"""A `for_each` over an output: the copies that the engine makes as a run goes."""

import os
import random
import zlib

import pytest

from jobnet.errors import InputError, NotFound
from jobnet.model.item_lists import MAX_ITEMS, put_outputs, split
from jobnet.model.messages import ListPiece, Running
from jobnet.model.records import PastAttempt
from jobnet.model.states import State
from jobnet.model.trees import sample_of
from jobnet.model.variables import fill_in_host_values
from jobnet_manager.engine import copying
from tests.manager.engine.bench import plan_of

BATCH = """
list: {outputs: [FILES]}
load: {after: list, for_each: {output: FILES}}
report: {after: load}
"""


def paths(run):
    return [job.path for job in run.snapshot().status().jobs]


def test_each_item_gets_a_copy_and_what_follows_waits_for_all(bench):
    run = bench.submit(BATCH)
    assert paths(run) == ["list", "load", "report"]
    assert "a copy for each FILES that list writes" in run.snapshot().status().job("load").message
    run.write("list", FILES=["b", "a"])
    assert paths(run) == ["list", "load[b]", "load[a]", "report"]
    assert run.summary.job_count == 4
    assert run.job("load[b]").env.items() >= {"JOBNET_ITEM": "b", "FILES": "a"}.items()
    run.end("load[b]")
    assert run.snapshot().counts(run.snapshot().root.locate("load")) == {State.SUCCEEDED: 1, State.SENT: 1}
    assert run["report"] == "pending"
    run.finish()
    assert run.summary.counts == {State.SUCCEEDED: 4}


@pytest.mark.parametrize(
    ("item", "in_path"),
    [
        ("/in/a b.csv", "/in/a b.csv"),
        ("売上 'q' \"q\" ${HOME} #1", "売上 'q' \"q\" ${HOME} #1"),
        ("a[1]%41", "a%5B1%5D%2541"),
        ("two\nlines\r\t\x1b\x85", "two%0Alines%0D%09%1B%C2%85"),
        ("a\u2028b\u202e", "a%E2%80%A8b%E2%80%AE"),
        (os.fsdecode(b"\x94\xe8.csv"), "%94%E8.csv"),
        ("", ""),
    ],
)
def test_an_item_arrives_exactly_and_its_path_is_encoded(bench, item, in_path):
    run = bench.submit(BATCH)
    run.write("list", FILES=[item, "plain"])
    bench.fail_over()
    assert fill_in_host_values(run.job(f"load[{in_path}]").env["JOBNET_ITEM"], {}) == item
    assert run.order("kill", f"load[{in_path}]") == f"Killing load[{in_path}]."


def test_the_last_item_is_the_variable_though_it_is_not_utf_8(bench):
    run = bench.submit(BATCH)
    run.write("list", FILES=["plain", last := os.fsdecode(b"\x94\xe8.csv")])
    bench.fail_over()
    assert fill_in_host_values(run.job("load[plain]").env["FILES"], {}) == last


@pytest.mark.parametrize("value", ["\0SECRET\0", "\0%00\0", "\0%8F"])
def test_a_host_cannot_pass_off_another_hosts_variable_or_a_nul_as_an_output(bench, value):
    run = bench.submit("a: {outputs: [X]}\nb: {after: a}")
    run.end("a", X=value)
    assert "X" not in run.job("b").env


def test_an_empty_list_and_a_bypassed_source_are_no_failure(bench):
    run = bench.submit(BATCH)
    run.end("list")
    assert (run["load"], run.record("load").message) == ("bypassed", "Not needed: list wrote no FILES.")
    run.finish()
    assert run.state == "succeeded"

    run = bench.submit(BATCH.replace("outputs: [FILES]", "outputs: [FILES], hold: true"))
    run.order("skip", "list")
    assert run.states("list load report") == "bypassed bypassed sent"


def test_a_marked_source_gives_the_items_that_it_wrote_or_else_fails_to_start(bench):
    run = bench.submit(BATCH)
    run.write("list", 1, FILES=["a"])
    run.mark("list", "succeeded")
    run.order("rerun")
    assert run.under_way == ["load[a]"]

    run = bench.submit(BATCH)
    run.end("list", 1)
    run.mark("list", "succeeded")
    run.order("rerun")
    assert run.states("load report") == "failed_to_start skipped"
    run.mark("load", "succeeded")
    run.order("rerun")
    assert run.under_way == ["report"]


@pytest.mark.parametrize(
    ("items", "words"),
    [
        (lambda: ["a", "b\n", "b\n"], 'has "b%0A" twice'),
        (lambda: list(map(str, range(MAX_ITEMS + 1))), "more items than the limit of 100,000"),
        (lambda: [f"{n:065536}" for n in range(256)] + ["x"], "larger than the limit of 16 MiB"),
        (lambda: ["x" * 102_401], "limit of 100 KiB"),
    ],
)
def test_a_bad_list_fails_the_for_each_until_its_source_is_rerun(bench, items, words):
    run = bench.submit(BATCH)
    run.write("list", FILES=items())
    assert run.states("list load report") == "succeeded failed skipped"
    assert words in run.record("load").message
    assert ("failed", run.id, "load") in bench.notice_causes
    run.order("rerun", "list")
    run.write("list", FILES=["a"])
    assert run.under_way == ["load[a]"]
    assert [entry.path for entry in bench.history if isinstance(entry, PastAttempt)] == ["list", "load"]


def test_copies_may_not_take_a_run_past_its_limit_of_units(bench, monkeypatch):
    monkeypatch.setattr(copying, "MAX_UNITS", 5)
    run = bench.submit(BATCH)
    run.write("list", FILES=["a", "b"])
    assert "past the limit of 5 units" in run.record("load").message


def large_list(run):
    chance = random.Random(1)
    items = [chance.randbytes(40_000).hex() for _ in range(20)]
    put_outputs(event := run.exit("list"), {"FILES": items}, ["FILES"])
    return items, *split(event)


def test_a_list_in_pieces_outlasts_failovers_and_repeats(bench):
    run = bench.submit(BATCH)
    items, pieces, end = large_list(run)
    assert len(pieces) > 2
    for piece in [*pieces[:2], *pieces]:
        run.report(piece)
        bench.fail_over()
    run.report(end)
    assert run.under_way == [f"load[{item}]" for item in items]


@pytest.mark.parametrize("arrive", [slice(0), slice(1), slice(1, None)])
def test_a_list_that_lacks_a_piece_is_never_taken_for_a_shorter_one(bench, arrive):
    run = bench.submit(BATCH)
    _, pieces, end = large_list(run)
    for event in [*pieces[arrive], end]:
        run.report(event)
    assert run["load"] == "failed"
    assert "came damaged" in run.record("load").message


def test_only_a_jobs_own_host_can_write_its_lists_and_only_once(bench):
    run = bench.submit(BATCH)
    forged = ListPiece(run.attempt("list"), "FILES", 0, zlib.compress(b"forged\0"))
    bench.report(forged, host="other")
    bench.report(ListPiece(run.attempt("list"), "OTHER", 0, forged.data))
    run.write("list", FILES=["a"])
    run.report(forged)
    assert len(bench.pieces[run.id]) == 1
    assert paths(run) == ["list", "load[a]", "report"]


def test_a_late_result_brings_its_list(bench):
    run = bench.submit(BATCH)
    run.lose("list")
    run.write("list", FILES=["a"])
    run.order("rerun")
    assert run.under_way == ["load[a]"]


def test_a_rerun_repeats_only_the_failed_copies(bench):
    run = bench.submit(BATCH)
    run.write("list", FILES=["a", "b", "c"])
    run.finish(**{"load[b]": 1})
    assert run.order("rerun") == "Rerunning 2 jobs: load[b] and report."
    assert run.under_way == ["load[b]"]
    run.finish()
    run.order("rerun", "load")
    assert run.under_way == ["load[a]", "load[b]", "load[c]"]


def test_a_source_that_runs_again_gives_new_copies_whose_attempts_count_on(bench):
    run = bench.submit(BATCH)
    for items, attempts in [("ab", [1, 1]), ("cb", [1, 2]), ("", []), ("a", [2])]:
        assert paths(run) == ["list", "load", "report"]
        run.write("list", FILES=list(items))
        bench.fail_over()
        assert [run.record(f"load[{item}]").attempt for item in items] == attempts
        run.finish()
        assert run.summary.counts.get(State.SUCCEEDED) == 2 + len(items)
        assert run.summary.job_count == 2 + max(1, len(items))
        run.order("rerun", "list")
    past = [entry.path for entry in bench.history if isinstance(entry, PastAttempt) and "[" in entry.path]
    assert past == ["load[a]", "load[b]", "load[b]", "load[c]", "load[a]"]
    assert run.snapshot().record(run.snapshot().locate_even_if_former("load[c]")).attempt == 1
    with pytest.raises(NotFound, match="load has no copies"):
        run.order("hold", "load[c]")


def test_a_plain_rerun_that_repeats_the_source_makes_all_copies_anew(bench):
    run = bench.submit(BATCH.replace("after: list,", "after: list, when: always,"))
    run.write("list", 1, FILES=["a", "b"])
    run.finish(**{"load[b]": 1})
    assert "New copies will be made for load." in run.order("rerun")
    run.write("list", FILES=["c"])
    assert paths(run) == ["list", "load[c]", "report"]


def test_copies_nest_in_and_around_other_for_eachs(bench):
    run = bench.submit("""
        region:
          for_each: [east, west]
          jobs:
            find: {jobs: {stores: {outputs: [STORES]}}}
            store:
              after: find
              for_each: {output: STORES}
              jobs:
                days: {outputs: [DAYS]}
                day: {after: days, for_each: {output: DAYS}, jobs: {part: {for_each: 1..2}}}
        """)
    run.write("region[west]/find/stores", STORES=["w/1"])
    run.write("region[east]/find/stores", STORES=["e1", "e2"])
    run.write("region[west]/store[w/1]/days", DAYS=["mon"])
    bench.fail_over()
    run.write("region[east]/store[e2]/days", DAYS=["tue"])
    assert run.under_way == [
        "region[east]/store[e1]/days",
        *(f"region[west]/store[w/1]/day[mon]/part[{part}]" for part in "12"),
        *(f"region[east]/store[e2]/day[tue]/part[{part}]" for part in "12"),
    ]
    run.finish()
    assert run.summary.counts == {State.SUCCEEDED: 9, State.BYPASSED: 1}
    assert run.summary.job_count == len(paths(run)) == 10


def test_the_last_writer_in_file_order_wins_though_copies_have_later_indexes(bench):
    run = bench.submit("""
        list: {outputs: [FILES]}
        load: {after: list, for_each: {output: FILES}, outputs: [NOTE]}
        other: {outputs: [NOTE]}
        report: {after: [load, other]}
        """)
    run.write("list", FILES=["a"])
    run.end("other", NOTE="other")
    run.end("load[a]", NOTE="copy")
    assert run.job("report").env["NOTE"] == "other"


def test_holds_skips_kills_and_max_parallel_work_on_copies(bench):
    run = bench.submit(BATCH.replace("after: list,", "after: list, max_parallel: 1, hold: true,"))
    run.write("list", FILES=list("abcd"))
    assert run.under_way == []
    run.order("release", "load")
    run.order("hold", "load[b]")
    run.order("skip", "load[c]")
    run.end("load[a]")
    assert run.under_way == ["load[d]"]
    run.order("kill", "load")
    run.obey_stops()
    assert run.states("load[a] load[b] load[c] load[d] load") == "succeeded skipped bypassed killed killed"
    assert not bench.markers


def test_a_corrected_rerun_reaches_the_copies_but_may_not_change_their_source(bench):
    run = bench.submit(BATCH)
    run.write("list", FILES=["a"])
    run.finish(**{"load[a]": 1})
    with pytest.raises(InputError, match="changes the `for_each` of load"):
        run.order("rerun", plan=plan_of(BATCH.replace("FILES", "NAMES")))
    run.order("rerun", plan=plan_of(BATCH.replace("after: list,", "after: list, command: mended,")))
    assert run.job("load[a]").command == "mended"


def test_a_late_copy_is_named_in_its_notice(bench):
    run = bench.submit("""
        list: {outputs: [FILES]}
        load: {after: list, for_each: {output: FILES}, jobs: {slow: {deadline: 5s}}}
        """)
    run.write("list", FILES=["in/a"])
    run.report(Running(run.attempt("load[in/a]/slow")))
    bench.pass_time(6)
    assert ("late", run.id, "load[in/a]/slow") in bench.notice_causes
    assert sample_of(bench.plans[run.id], "load[in/a]/slow").step.deadline_ms == 5000


def test_a_wait_that_is_given_up_on_is_passed_by_marking_it_and_its_for_each(bench):
    run = bench.submit(BATCH.replace("outputs: [FILES]", "outputs: [FILES], wait_for: {glob: /in/*}"))
    run.order("kill", "list")
    run.obey_stops()
    for path in ("list", "load"):
        run.order("mark", path, state=State.SUCCEEDED, note="No files today.")
    run.order("rerun")
    assert run.states("list load report") == "succeeded succeeded sent"
