"""Work is counted in function calls, which no other load on the machine can change."""

import sys
import tracemalloc

import pytest

from jobnet.client.causes import first_cause
from jobnet.model.messages import Ended, Order
from jobnet_manager.engine import engine as engine_module
from tests.manager.engine.bench import Bench, Handle, plan_of


def stages(count, size, **first):
    """Each job comes after the whole stage before."""
    names = [[f"s{stage}j{n}" for n in range(size)] for stage in range(count)]
    return {name: {"after": names[at - 1]} if at else first for at in range(count) for name in names[at]}


SHAPES = {
    "stages": lambda size: stages(3, size // 4, outputs="N"),
    "fan-out": lambda size: {"job": {"for_each": f"1..{size}"}},
    "chain": lambda size: {f"j{n}": {"outputs": "N", "after": [f"j{n - 1}"] if n else []} for n in range(size)},
    "wide join": lambda size: {f"j{n}": {} for n in range(size)} | {"join": {"after": [f"j{n}" for n in range(size)]}},
    "max_parallel": lambda size: {"job": {"for_each": f"1..{size}", "max_parallel": 3}},
    "resource": lambda size: {"job": {"for_each": f"1..{size}", "uses": "db"}},
    "outputs of a fan-out": lambda size: (
        {"job": {"for_each": f"1..{size}", "outputs": "N"}} | {f"j{n}": {"after": "job"} for n in range(size)}
    ),
}


def calls_of(work):
    calls = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


def work_off(bench, ready):
    """With one commit for each event."""
    while ready:
        bench.report(Ended(ready.pop(), exit_code=0, outputs={"N": "1"}))
        ready += [job.id for commit in bench.settle() for job in commit.sends["local"]]


def calls_to_run(jobs):
    run = (bench := Bench({"db": 3})).submit(jobs)
    calls = calls_of(lambda: work_off(bench, list(bench.sent)))
    assert run.state == "succeeded"
    return calls


@pytest.mark.parametrize("shape", SHAPES)
def test_work_for_each_job_does_not_grow_with_the_run(shape):
    small, large = (calls_to_run(SHAPES[shape](size)) / size for size in (40, 400))
    assert large < 1.1 * small


def test_a_large_kill_and_rerun_take_bounded_commits_and_survive_failovers(bench):
    run = Handle(bench, bench.add(plan_of("{job: {for_each: 1..7000, max_parallel: 10}}")))
    bench.settle()
    for order in ("kill", "rerun"):
        bench.carry_out(Order(run.id, order))
        commits = [bench.commit()]
        bench.fail_over()
        commits += bench.settle()
        assert 1 < max(len(change.units) for commit in commits for change in commit.changed) < 5100
        run.obey_stops()
    assert (bench.summary(run.id).counts, len(run.sent)) == ({"sent": 10}, 20)


def test_work_for_each_job_does_not_grow_with_the_stages_that_are_skipped_marked_and_rerun():
    def calls(size):
        run = Bench().submit({"first": {}} | stages(3, size, after="first"))
        count = calls_of(lambda: [run.end("first", 1), run.mark("first", "succeeded"), run.order("rerun")])
        assert run.summary.counts == {"succeeded": 1, "sent": size}
        return count / size

    assert calls(200) < 1.1 * calls(20)


@pytest.mark.parametrize("backfill", [False, True])
def test_work_for_each_queued_run_does_not_grow_with_the_queue(backfill):
    def calls(size):
        bench, plan = Bench(), plan_of("{a: }", overlap="queue")
        runs = [bench.add(plan, by="schedule", backfill=backfill) for _ in range(size)]
        count = calls_of(lambda: [bench.settle(), work_off(bench, list(bench.sent))])
        assert {bench.summary(run).state for run in runs} == {"succeeded"}
        return count / size

    assert calls(300) < 1.2 * calls(30)


def test_work_for_each_job_does_not_grow_with_the_line_for_its_host():
    def calls(size):
        (bench := Bench()).limit_bytes(2000)
        run = bench.submit({"job": {"for_each": f"1..{size}"}})
        count = calls_of(lambda: work_off(bench, list(bench.sent)))
        assert run.state == "succeeded"
        return count / size

    assert calls(400) < 1.1 * calls(40)


def test_copies_of_a_jobnet_share_its_links():
    def bytes_a_job(size):
        bench, plan = Bench(), plan_of({"net": {"for_each": "1..20", "jobs": stages(2, size)}})
        tracemalloc.start()
        try:
            bench.add(plan)
            return tracemalloc.get_traced_memory()[0] / plan.root.job_count()
        finally:
            tracemalloc.stop()

    assert bytes_a_job(200) < 1.1 * bytes_a_job(20)


def test_costly_visits_end_a_set_of_decisions_early(bench, monkeypatch):
    monkeypatch.setattr(engine_module, "_WAVE_EFFORT", 500)
    first = [f"a{n}" for n in range(50)]
    all_but_one = {f"b{n}": {"after": first[:n] + first[n + 1 :]} for n in range(50)}
    run = bench.submit({name: {} for name in first} | all_but_one)
    for name in first:
        bench.report(run.exit(name))
    sends = [len(commit.sends["local"]) for commit in bench.settle()]
    assert (sum(sends), max(sends) < 15) == (50, True)


def test_many_waits_for_one_jobnet_end_in_bounded_commits(bench):
    run = bench.submit({"wait": {"for_each": "1..7000", "wait_for": {"jobnet": "other"}}})
    bench.meet_waits()
    assert max(len(change.units) for commit in bench.settle() for change in commit.changed) < 5100
    assert run.state == "succeeded"


def test_status_and_why_do_not_grow_for_each_job_with_the_stages():
    def calls(size):
        snapshot = Bench().submit(stages(3, size)).snapshot()
        count = calls_of(lambda: [snapshot.status(), first_cause(snapshot, snapshot.root.locate("s2j1"))])
        assert snapshot.status().job("s2j1").message == f"Waits for s1j0, s1j1, s1j2 and {size - 3} more."
        return count / size

    assert calls(200) < 1.1 * calls(20)
