"""A paused cluster, and the bound on the bytes that a host has under way."""

from jobnet.model.messages import Order

LARGE = {"command": "true " + "x" * 10_000}


def test_nothing_starts_while_paused_but_results_kills_and_deadlines_go_on(bench):
    run = bench.submit("{a: , b: {after: a}, c: }", deadline="5s")
    bench.pause()
    new = bench.submit("{a: }")
    run.end("a")
    run.order("kill", "c")
    run.obey_stops()
    bench.fail_over()
    bench.pass_time(6)
    assert (run.states("a b c"), run.summary.late, new.state) == ("succeeded pending killed", True, "pending")
    bench.resume()
    bench.settle()
    assert (run["b"], new["a"]) == ("sent", "sent")


def test_a_waits_timeout_stands_still_through_pauses_and_failovers(bench):
    bench.pause()
    bench.pass_time(50)
    bench.resume()
    run = bench.submit("{a: {wait_for: {jobnet: other}, timeout: 10s}}")
    for _ in range(2):
        bench.pass_time(4)
        bench.pause()
        bench.fail_over()
        bench.pass_time(100)
        bench.resume()
    bench.pass_time(1.999)
    assert run["a"] == "running"
    bench.pass_time(0.001)
    assert run.record("a").reason == "timeout"


def test_a_line_for_a_resource_keeps_its_order_through_a_pause(bench):
    older = bench.submit("{gate: , a: {after: gate, uses: db}}")
    newer = bench.submit("{b: {for_each: 1..3, uses: db}}")
    bench.pass_time(1)
    older.end("gate")
    bench.pause()
    newer.end("b[1]")
    bench.fail_over()
    bench.settle()
    bench.resume()
    bench.settle()
    assert (newer["b[3]"], older["a"]) == ("sent", "pending")


def test_a_host_gets_only_its_share_in_order_while_other_hosts_go_on(bench):
    bench.limit_bytes(25_000)
    first = bench.submit({"big": LARGE | {"for_each": "1..5", "exec_agent": "typo"}, "other": {}})
    second = bench.submit(
        {"small": {"exec_agent": "typo"}, "wait": {"exec_agent": "typo", "wait_for": {"file": "/in"}}}
    )
    bench.fail_over()
    bench.settle()
    assert (first.sent, second.sent) == (["big[1]", "big[2]", "big[3]", "other"], ["wait"])
    first.end("big[1]")
    assert (first.sent[4:], second["small"]) == (["big[4]"], "pending")
    bench.limit_bytes(None)
    bench.settle()
    assert list(bench.sent)[-2:] == ["r1/big[5]#1", "r2/small#1"]


def test_an_idle_host_gets_one_job_however_large(bench):
    bench.limit_bytes(0)
    run = bench.submit({"job": LARGE | {"for_each": "1..2"}})
    assert run.sent == ["job[1]"]
    run.finish()
    assert run.state == "succeeded"


def test_large_environments_still_count_after_a_failover(bench):
    bench.limit_bytes(15_000)
    run = bench.submit({"job": {"for_each": "1..3", "env": {"LIST": "x" * 10_000}}})
    bench.fail_over()
    bench.settle()
    assert run.sent == ["job[1]", "job[2]"]


def test_a_job_that_was_held_back_gives_its_silent_host_no_new_time(bench):
    bench.limit_bytes(1)
    run, ready_at = bench.submit({"job": {"for_each": "1..2"}}), bench.now
    bench.pass_time(300)
    run.end_as("job[1]", "failed_to_start", "host_unreachable")
    assert run.record("job[2]").sent_at == ready_at


def test_the_line_moves_on_past_jobs_that_are_held_or_killed(bench):
    bench.limit_bytes(1)
    run = bench.submit("{a: , b: , c: , d: }")
    bench.report(run.exit("a"))
    bench.carry_out(Order(run.id, "hold", ("b",)))
    run.order("kill", "c")
    assert run.sent == ["a", "d"]


def test_status_says_why_a_job_is_held_back_or_paused(bench):
    bench.limit_bytes(1)
    run = bench.submit("{job: {for_each: 1..3, max_parallel: 2, uses: db}}")
    assert [job.message for job in run.snapshot().status().jobs[1:]] == [
        "Held back to save the broker's memory, until jobs already sent to local end. See `jobnet health`.",
        "Waits for its turn: job has max_parallel 2.",
    ]
    bench.pause()
    assert run.snapshot().status().jobs[1].message.startswith("The cluster is paused.")
