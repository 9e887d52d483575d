"""What runs after what, and the states that jobs and jobnets end in."""

import pytest

from jobnet.model.messages import Ended, Running, Waiting
from jobnet.model.states import Reason
from tests.manager.engine.bench import Bench

ENDINGS = {
    "succeeded": lambda run, path: run.end(path),
    "warning": lambda run, path: run.end(path, 1),
    "failed": lambda run, path: run.end(path, 2),
    "failed_to_start": lambda run, path: run.end_as(path, "failed_to_start", "spawn_error"),
    "killed": lambda run, path: run.end_as(path, "killed", "timeout"),
    "lost": lambda run, path: run.lose(path),
}


def test_a_job_moves_as_its_host_reports_and_never_back_once_it_has_a_process(bench):
    run = bench.submit("{a: , b: {after: a}}")
    assert (run.states("a b"), run.record("a").attempt, run.record("b").attempt) == ("sent pending", 1, 0)
    waiting, granted, spawned = Waiting(run.attempt("a")), Running(run.attempt("a")), Running(run.attempt("a"), 7)
    handed_back = [(waiting, "waiting"), (granted, "running"), (waiting, "waiting")]
    for event, state in [*handed_back, (spawned, "running"), (waiting, "running")]:
        run.report(event)
        assert run["a"] == state
    run.end("a")
    run.end("a", 9)
    assert (run["a"], run.record("a").message, run.sent) == ("succeeded", None, ["a", "b"])


@pytest.mark.parametrize("attempt", ["r1/a#2", "r1/net#1", "r1/nothing#1", "r1/a#x", "r1"])
def test_an_event_for_no_attempt_of_that_host_changes_nothing(bench, attempt):
    run = bench.submit("{a: , net: {jobs: {b: }}}")
    bench.report(Ended(attempt, exit_code=0, pid=1), host="local")
    bench.report(Ended(run.attempt("a"), exit_code=0, pid=1), host="other")
    assert not bench.commit().changed


@pytest.mark.parametrize(
    ("ending", "plain", "repair", "tidy", "whole"),
    [
        ("succeeded", "succeeded", "skipped", "succeeded", "succeeded"),
        ("warning", "succeeded", "skipped", "succeeded", "warning"),
        ("failed", "skipped", "succeeded", "succeeded", "failed"),
        ("failed_to_start", "skipped", "succeeded", "succeeded", "failed"),
        ("killed", "skipped", "succeeded", "succeeded", "failed"),
        ("lost", "skipped", "skipped", "skipped", "lost"),
    ],
)
@pytest.mark.parametrize("nested", [False, True])
def test_each_end_decides_successors_and_the_run(bench, nested, ending, plain, repair, tidy, whole):
    first = {"exit_codes": {"warning": 1}}
    later = {name: {"after": "a", "when": name} for name in ("succeeded", "failed", "always")}
    run = bench.submit({"a": {"jobs": {"job": first}} if nested else first, "apart": {}, **later})
    ENDINGS[ending](run, path := "a/job" if nested else "a")
    assert run.state == "running"
    run.finish()
    assert run.states(f"{path} succeeded failed always apart") == f"{ending} {plain} {repair} {tidy} succeeded"
    assert run.state == whole
    assert all(run.record(path).message or run[path] == "succeeded" for path in [path, "", *later])


@pytest.mark.parametrize(
    ("endings", "state"),
    [
        ("failed lost warning", "lost"),
        ("warning killed succeeded", "failed"),
        ("succeeded warning succeeded", "warning"),
    ],
)
def test_a_jobnet_takes_its_worst_end(bench, endings, state):
    run = bench.submit("{net: {jobs: {job: {for_each: 1..3, exit_codes: {warning: 1}}}}}")
    for number, ending in enumerate(endings.split(), 1):
        ENDINGS[ending](run, f"net/job[{number}]")
    assert run["net"] == run.state == state


def test_a_failed_run_names_its_first_failed_job(bench):
    run = bench.submit("{store: {for_each: 1..3, jobs: {post: }}}")
    run.finish(**{"store[2]/post": 1, "store[3]/post": 1})
    assert run.record().message == "store[2]/post failed, one of 2 such jobs."


def test_a_join_waits_for_every_copy_and_every_predecessor(bench):
    run = bench.submit("{join: {after: [part, other]}, part: {for_each: [x, y]}, other: }")
    for path in ["part[y]", "other", "part[x]"]:
        assert run["join"] == "pending"
        run.end(path)
    assert run["join"] == "sent"


def test_a_skip_reaches_everything_inside_and_after(bench):
    run = bench.submit("{a: , net: {after: a, jobs: {b: , c: {after: b, when: always}}}, d: {after: net}}")
    run.end("a", 1)
    assert run.states("net net/b net/c d") == "skipped skipped skipped skipped"
    assert run.record("net/c").message == "Not run, because a failed."


def test_when_failed_needs_one_failure_and_waits_for_the_rest(bench):
    run = bench.submit("{a: , b: , repair: {after: [a, b], when: failed}}")
    run.end("a", 1)
    assert run["repair"] == "pending"
    run.end("b")
    assert run["repair"] == "sent"


def test_a_skip_is_no_failure_but_always_follows_it(bench):
    run = bench.submit("{a: , b: {after: a}, repair: {after: b, when: failed}, tidy: {after: b, when: always}}")
    run.end("a", 1)
    assert run.states("repair tidy") == "skipped sent"


def test_nothing_runs_however_far_upstream_a_job_is_lost(bench):
    run = bench.submit("{a: , b: {after: a}, c: , tidy: {after: b, when: always}, fix: {after: [b, c], when: failed}}")
    run.lose("a")
    run.end("c", 1)
    assert run.states("tidy fix") == "skipped skipped"
    assert run.record("tidy").message == "Not run, because a is lost."


@pytest.mark.parametrize(
    ("code", "states"), [(0, "bypassed bypassed succeeded"), (4, "succeeded succeeded succeeded"), (5, "skipped " * 3)]
)
def test_an_exit_code_condition_bypasses_and_successors_go_on(bench, code, states):
    run = bench.submit("""
        a: {exit_codes: {warning: 1..4}}
        net: {after: a, when: {exit_code: [2, 3..5]}, jobs: {job: }}
        last: {after: net}""")
    run.finish(a=code)
    assert run.states("net net/job last") == states.strip()


@pytest.mark.parametrize(("code", "state"), [(0, "failed"), (3, "succeeded"), (9, "warning"), (137, "failed")])
def test_exit_codes_replace_the_default(bench, code, state):
    run = bench.submit("{a: {exit_codes: {success: [1, 3], warning: 8..16}}}")
    run.end("a", code)
    assert (run["a"], run.record("a").exit_code) == (state, code)


def test_jobs_that_become_ready_together_go_out_together_in_file_order(bench):
    run = bench.submit("{a: , net: {after: a, for_each: 1..999, jobs: {x: {jobs: {y: }}}}, z: {after: a}}")
    bench.report(Ended(run.attempt("a"), exit_code=0))
    assert len(bench.commit().sends["local"]) == 1000
    assert run.sent == ["a", *(f"net[{number}]/x/y" for number in range(1, 1000)), "z"]


def test_a_class_on_a_jobnet_fails_each_job_in_its_turn(bench):
    run = bench.submit("{a: , net: {after: a, exec_agent: 'h!c', jobs: {deep: {jobs: {job: {exec_agent: h}}}}}}")
    assert run["net/deep/job"] == "pending"
    run.end("a")
    assert (run.record("net/deep/job").reason, run.state, run.sent) == (Reason.CLASS_ON_JOBNET, "failed", ["a"])


def test_a_host_that_the_cluster_lacks_fails_its_jobs_at_once():
    run = Bench(known_hosts=["local"]).submit("{here: , there: {exec_agent: mars}}")
    assert (run.states("here there"), run.record("there").reason) == ("sent failed_to_start", "host_unreachable")


def test_variables_go_in_the_environment_and_never_in_the_command(bench):
    run = bench.submit(
        {
            "a": {"outputs": ["OUT", "ENV"]},
            "b": {"after": "a", "command": "echo ${VAR}", "exec_agent": "${OUT}!c", "workdir": "/${JOBNET_DATE}"}
            | {"env": {"ENV": "env", "BOTH": "${VAR} $${VAR}"}},
        },
        vars={"VAR": "$${x}", "OUT": "var", "ENV": "var"},
    )
    run.end("a", OUT="host2", ENV="output", PATH="/elsewhere")
    job = run.job("b")
    assert (job.command, run.record("b").host, job.workdir) == ("echo ${VAR}", "host2", "/2027-03-31")
    assert (job.env["OUT"], job.env["ENV"], job.env["BOTH"]) == ("host2", "env", "$${x} ${VAR}")
    assert "PATH" not in job.env


def test_outputs_reach_only_dependants_and_the_last_writer_in_the_file_wins(bench):
    run = bench.submit("""
        writers: {jobs: {one: {outputs: N}, two: {outputs: N}}}
        middle: {after: writers}
        net: {after: middle, jobs: {reader: }}
        apart: {hold: true}""")
    run.end("writers/two", N="2")
    run.end("writers/one", N="1")
    bench.fail_over()
    run.order("release", "apart")
    run.finish()
    assert (run.job("net/reader").env["N"], run.job("apart").env.get("N")) == ("2", None)


def test_an_output_that_was_never_written_fails_the_job_that_needs_it(bench):
    run = bench.submit("{a: {outputs: DIR}, b: {after: a, workdir: '${DIR}'}}")
    run.end("a")
    assert run["b"] == "failed_to_start"
    assert "${DIR} has no value" in run.record("b").message


def test_a_late_result_shows_and_triggers_nothing(bench):
    run = bench.submit("{a: , slow: , b: {after: [a, slow]}}")
    run.lose("a")
    run.end("a")
    run.end("slow")
    assert (run.states("a b"), run.record("a").reported_late, run.state) == ("succeeded skipped", True, "lost")


def test_every_failure_for_good_is_told(bench):
    run = bench.submit("{a: {retry: {times: 1}}, b: }")
    run.end("a", 1)
    assert not bench.notice_causes
    run.finish(a=1, b=1)
    assert bench.notice_causes == [("failed", "r1", "b"), ("failed", "r1", "a"), ("ended", "r1", "")]
