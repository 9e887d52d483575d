"""How long a job is said to have waited."""

import pytest

from tests.manager.engine.bench import Bench


def waited(bench, run, path):
    return run.record(path).waited_ms(bench.now)


@pytest.mark.parametrize("limits", ["uses: db", "max_parallel: 1", "uses: db, max_parallel: 2"])
def test_a_wait_counts_from_the_first_line_that_the_job_stood_in(limits):
    bench = Bench({"db": 1})
    run = bench.submit(f"{{first: , job: {{after: first, for_each: 1..3, {limits}}}}}")
    for path in ("first", "job[1]", "job[2]"):
        bench.pass_time(3)
        run.end(path)
    assert [run.record(f"job[{copy}]").in_line_ms for copy in (1, 2, 3)] == [0, 3000, 6000]


def test_the_first_jobs_of_a_jobnet_have_waited_as_long_as_it_has():
    bench = Bench()
    run = bench.submit("{net: {for_each: 1..2, max_parallel: 1, jobs: {a: , b: {after: a}}}}")
    for path in ("net[1]/a", "net[1]/b", "net[2]/a"):
        bench.pass_time(3)
        run.end(path)
    assert (waited(bench, run, "net[2]/b"), run.record("net[2]/a").in_line_ms) == (0, 6000)


@pytest.mark.parametrize("limit", ["uses: db", "max_parallel: 1"])
def test_time_on_hold_is_no_wait(limit):
    bench = Bench({"db": 1})
    run = bench.submit(f"{{job: {{for_each: 1..2, {limit}}}}}")
    run.order("hold", "job[2]")
    bench.pass_time(60)
    run.order("release", "job[2]")
    bench.pass_time(2)
    run.end("job[1]")
    assert waited(bench, run, "job[2]") == 2000


def test_a_wait_for_a_resource_shows_while_it_lasts_and_outlives_the_manager():
    bench = Bench({"db": 1})
    run = bench.submit("{job: {for_each: 1..2, uses: db}}")
    bench.pass_time(5)
    assert waited(bench, run, "job[2]") == 5000
    bench.fail_over()
    bench.pass_time(2)
    run.end("job[1]")
    assert waited(bench, run, "job[2]") == 7000
