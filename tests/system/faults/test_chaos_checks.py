"""Each check of the chaos harness can fail, and each excuse covers only its own case."""

from types import SimpleNamespace

import pytest

from jobnet.model.records import UnitRecord
from tests.system.faults.chaos import checks
from tests.system.faults.chaos.evidence import Attempt, Evidence, Restore, Sighting
from tests.system.faults.chaos.jobnets import demands_of

JOB = {"exit_codes": {"success": "0..0"}}
JOBNET = {
    "jobs": {
        "a": JOB,
        "b": {"after": ["a"], "jobs": {"in": JOB}},
        "free": {"for_each": "1..7", **JOB},
        "tape": {"for_each": "1..3", "uses": "tape", **JOB},
        "capped": {"for_each": "1..2", "max_parallel": 1, **JOB},
    }
}
ENDED = SimpleNamespace(id="run", name="net", has_ended=True)
GIVEN_UP = UnitRecord("succeeded", exit_code=0, reported_late=True)


def attempt(path):
    return Attempt("run", path, 1)


def night(story, class_name="", reported=None, **changes):
    """In the story `+a` starts, `-a` exits with 0 and `!a` with 1. Unless `reported` differs, jobnet saw the same."""
    codes = {"+": None, "-": 0, "!": 1}
    sightings = [Sighting(attempt(word[1:]), "east", class_name, codes[word[0]]) for word in story.split()]
    reports = {seen.attempt: [UnitRecord("succeeded", exit_code=seen.exit_code)] for seen in sightings}
    reports |= {attempt(path): [record] for path, record in (reported or {}).items()}
    tails = {own: f"{own.path}\n{record.exit_code}\n" for own, [record] in reports.items()}
    given = {"harsh": True, "acknowledged": {"run"}, "runs": {"run": ENDED}, "reports": reports, "tails": tails}
    return Evidence(sightings=sightings, demands={"run": demands_of(JOBNET)}, **given | changes)


def at_once(name, copies):
    return " ".join(f"{sign}{name}[{item}]" for sign in "+-" for item in range(1, copies + 1))


def forgot(path, at, sent_in_copy=False):
    return [Restore(at, starts={attempt(path)}, sends=set() if sent_in_copy else {attempt(path)})]


def unstarted(reason):
    return {"a": UnitRecord("failed_to_start", reason)}


BROKEN = [
    ("single_start", night("+a -a +a -a", restores=forgot("a", 2))),
    ("host_limits", night(at_once("free", 7), restores=forgot("free[1]", 1))),
    ("class_limits", night(at_once("free", 2), "one", restores=forgot("free[1]", 1))),
    ("resources", night(at_once("tape", 3), reported={"tape[1]": GIVEN_UP})),
    ("resources", night(at_once("tape", 3), restores=forgot("tape[1]", 3))),
    ("resources", night(at_once("tape", 3), restores=forgot("tape[1]", 1, sent_in_copy=True))),
    ("max_parallel", night(at_once("capped", 2))),
    ("order", night("+b/in -b/in +a -a")),
    ("order", night("+a +b/in -a -b/in")),
    ("order", night("+a !a +b/in -b/in", restores=forgot("a", 2))),
    ("unstarted_never_ran", night("+a -a", reported=unstarted("host_unreachable"))),
    ("unstarted_never_ran", night("+a -a", reported=unstarted("class_waiting_full"), restores=forgot("a", 2))),
    ("exit_codes", night("+a !a", reported={"a": UnitRecord("succeeded", exit_code=0)})),
    ("exit_codes", night("", reported={"a": UnitRecord("succeeded", exit_code=0)})),
    ("exit_codes", night("+a -a", reported={"a": UnitRecord("lost")}, harsh=False)),
    ("exit_codes", night("+a -a", reported={"a": UnitRecord("killed")}, harsh=False)),
    ("exit_codes", night("+a -a", reports={}, restores=forgot("a", 2, sent_in_copy=True))),
    ("output_kept", night("+a -a", tails={attempt("a"): "a\n"})),
    ("runs_end", night("", runs={}, restores=[Restore(0, runs={"other": ENDED})])),
    ("runs_end", night("", runs={"run": SimpleNamespace(id="run", name="net", state="running", has_ended=False)})),
    ("one_run_per_key", night("", runs={"run": ENDED, "again": ENDED})),
    ("nothing_left_over", night("", leftovers=["a slot"])),
]
SOUND = [
    night(f"+a -a +b/in -b/in {at_once('free', 6)} {at_once('tape', 2)}", harsh=False),
    night(at_once("capped", 2), reported={"capped[1]": GIVEN_UP}),
    night(at_once("tape", 3), restores=forgot("tape[1]", 1)),
    night("+a -a", reported=unstarted("host_unreachable"), restores=forgot("a", 2, sent_in_copy=True)),
    night("+a -a", reported={"a": UnitRecord("lost")}),
    night("+a -a", reports={}, runs={}, restores=[Restore(2, runs={"run": ENDED}, sends={attempt("a")})]),
]


@pytest.mark.parametrize(("check", "evidence"), BROKEN)
def test_a_broken_promise_fails_its_check_and_no_other(check, evidence):
    assert {violation.partition(":")[0] for violation in checks.violations(evidence)} == {check}


@pytest.mark.parametrize("evidence", SOUND)
def test_a_sound_or_excused_night_passes(evidence):
    assert checks.violations(evidence) == []


def test_every_check_is_shown_to_fail():
    assert {check for check, _ in BROKEN} == {check.__name__ for check in checks.CHECKS}
