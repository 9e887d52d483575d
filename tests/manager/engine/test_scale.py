"""Work is counted in function calls, which no other load on the machine can change."""

import sys

import pytest

from jobnet.model.messages import Ended, Order
from tests.manager.engine.bench import Bench, Handle, plan_of

SHAPES = {
    "fan-out": lambda size: {"job": {"for_each": f"1..{size}"}},
    "chain": lambda size: {f"j{n}": {"outputs": "N", "after": [f"j{n - 1}"] if n else []} for n in range(size)},
    "wide join": lambda size: {f"j{n}": {} for n in range(size)} | {"join": {"after": [f"j{n}" for n in range(size)]}},
    "max_parallel": lambda size: {"job": {"for_each": f"1..{size}", "max_parallel": 3}},
    "resource": lambda size: {"job": {"for_each": f"1..{size}", "uses": "db"}},
    "outputs of a fan-out": lambda size: (
        {"job": {"for_each": f"1..{size}", "outputs": "N"}} | {f"j{n}": {"after": "job"} for n in range(size)}
    ),
}


def calls_to_run(jobs):
    """With one commit for each event."""
    bench, calls = Bench({"db": 3}), 0

    def count(frame, event, argument):
        nonlocal calls
        calls += 1

    run = bench.submit(jobs)
    ready = list(bench.sent)
    sys.setprofile(count)
    try:
        while ready:
            bench.report(Ended(ready.pop(), exit_code=0, outputs={"N": "1"}))
            ready += [job.id for commit in bench.settle() for job in commit.sends["local"]]
    finally:
        sys.setprofile(None)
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
