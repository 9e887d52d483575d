"""Relations, judgment jobs and recovery units."""

import pytest

from tests.support.jp1 import job, net, order, unit

DEPENDENT = "ar=(f=if,t=dependent,con);"


def judged(keys, *more):
    units = job("next"), job("dependent"), unit("if", "jdj", keys), job("first", "tho=255;")
    return net(order("first", "if", "next"), DEPENDENT, *units, *more)


def test_units_are_written_in_the_order_that_they_run(imported):
    jobs = imported(net(order("c", "b", "a"), "ar=(f=c, t=a, seq);", job("a"), job("b"), job("c"))).jobs
    assert [(name, keys.get("after")) for name, keys in jobs.items()] == [("c", None), ("b", "c"), ("a", ["b", "c"])]


@pytest.mark.parametrize(
    ("keys", "codes"),
    [
        ("", "1..255"),
        ("ej=ge; ejc=4;", "4..255"),
        ("ej=lt; ejc=4;", "0..3"),
        ("ej=le; ejc=4;", "0..4"),
        ("ej=eq; ejc=4;", "4"),
        ("ej=ne; ejc=4;", ["0..3", "5..255"]),
        ("ej=lt;", []),
        ("ej=ri; ejl=2; ejh=5;", "2..5"),
        ("ej=ri; ejl=2; ejh=5; ejm=gt; eju=lt;", "3..4"),
        ("ej=ro; ejl=2; ejh=5;", ["0..1", "6..255"]),
    ],
)
def test_a_judgment_of_the_exit_code_becomes_its_dependents_condition(imported, keys, codes):
    result = imported(judged(keys))
    assert result.kinds == []
    assert "if" not in result.jobs
    assert result.jobs["dependent"] == {"after": "first", "when": {"exit_code": codes}, "command": "true"}
    assert result.jobs["next"]["after"] == "dependent"


@pytest.mark.parametrize(("test", "command"), [("ef", "test -e /in/x"), ("nf", "test ! -e /in/x")])
def test_a_judgment_of_a_file_becomes_a_job(imported, test, command):
    jobs = imported(judged(f'ej={test}; ejf="/in/x";')).jobs
    assert jobs["if"] == {"after": "first", "command": command, "exit_codes": {"success": "0..1"}}
    assert jobs["dependent"] == {"after": "if", "when": {"exit_code": "0"}, "command": "true"}
    assert jobs["next"]["after"] == "dependent"


SECOND = unit("if2", "jdj") + job("other") + "ar=(f=if,t=if2); ar=(f=if2,t=other,con);"


@pytest.mark.parametrize(
    ("definition", "marked", "why"),
    [
        (judged("ej=vgt; ejv=X;"), "/net/if", "`ej=vgt`"),
        (judged("ej=ri; ejl=1;"), "/net/if", "needs both"),
        (judged("ha=y;"), "/net/if", "`ha=y`"),
        (judged('ej=ef; ejf="/x";', 'ex="agent1";'), "/net/if", "which host"),
        (judged("", SECOND), "/net/if2", "one job directly before"),
        (judged("", job("more"), order("more", "if")), "/net/if", "one job directly before"),
        (judged("", job("more"), order("dependent", "more")), "/net/if", "relations of its own"),
        (judged("", job("fix", ty="rj"), order("if", "fix")), "/net/if", "recovery unit"),
        (net(unit("if", "jdj")), "/net/if", "needs one dependent"),
        (net(job("if"), job("dependent"), DEPENDENT), "/net/dependent", "does not start at a judgment"),
        (net(job("a"), job("b"), job("r", ty="rj"), order("a", "r"), order("b", "r")), "/net/r", "several"),
        (net(job("a"), job("q", ty="rj"), job("r", ty="rj"), order("a", "q", "r")), "/net/r", "another recovery"),
        (net(job("a"), job("b"), order("a", "b", "a")), "/net/a", "cycle"),
        (net(job("a"), order("a", "gone")), "/net", "does not join"),
        (net(job("a"), job("a")), "/net/a", "same name"),
        (net(job("a[1]"), job("b"), order("a[1]", "b")), "/net/a[1]", "renamed"),
        (net("ha=w;", job("a")), "/net", "`ha=w`"),
        (net(unit("inner", "n", unit("c", "rc", job("a")))), "/net/inner/c", "start condition"),
    ],
    ids=lambda value: value[-25:],
)
def test_an_order_that_we_cannot_give_exactly_is_marked(imported, definition, marked, why):
    result = imported(definition)
    assert {problem.unit for problem in result.report.problems} == {marked}
    assert why in result.messages
    assert result.refusals


def test_recovery_jobs_and_jobnets_run_when_their_predecessor_fails(imported):
    jobs = imported(net(job("a"), unit("r", "rn", job("x")), job("then"), order("a", "r", "then"))).jobs
    assert jobs["r"] == {"after": "a", "when": "failed", "jobs": {"x": {"command": "true"}}}
    assert jobs["then"] == {"after": "r", "command": "true"}
