"""Each check of the chaos harness can fail, and each excuse covers only its own case."""

import os
import signal
import subprocess
from types import SimpleNamespace

import pytest

from jobnet.model.records import UnitRecord
from tests.support.waiting import eventually
from tests.support.witness import Witness
from tests.system.faults.chaos import checks, scene, troubles
from tests.system.faults.chaos.evidence import Attempt, Episode, Evidence, Restore, Sighting
from tests.system.faults.chaos.jobnets import MAX_OUTPUT, demands_of

JOB = {"exit_codes": {"success": "0..0"}}
JOBNET = {
    "jobs": {
        "a": JOB,
        "flood": JOB,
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


def troubled(**seen):
    return night("", episodes=[Episode("trouble", **seen)])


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
    ("exit_codes", night("+a -a", reported={"a": UnitRecord("lost")}, harsh=False, unrecorded={attempt("b/in")})),
    ("exit_codes", night("+a !a", reported={"a": UnitRecord("succeeded", exit_code=0)}, unrecorded={attempt("a")})),
    ("output_kept", night("+flood -flood", tails={attempt("flood"): "y\ny\n"})),
    ("output_kept", night("+flood -flood", tails={})),
    ("others_end_on_time", troubled(bystanders={"run": "running"})),
    ("others_end_on_time", troubled(bystanders={"run": "failed"})),
    ("troubles_are_handled", troubled(overdue="a timeout")),
    ("troubles_are_handled", troubled(forbidden=["a job started"])),
    ("no_process_outlives_its_slot", troubled(found_survivors=["heir"], is_spoilt=True)),
    ("output_bounded", troubled(output_bytes=MAX_OUTPUT + 1)),
]
SOUND = [
    night(f"+a -a +b/in -b/in {at_once('free', 6)} {at_once('tape', 2)}", harsh=False),
    night(at_once("capped", 2), reported={"capped[1]": GIVEN_UP}),
    night(at_once("tape", 3), restores=forgot("tape[1]", 1)),
    night("+a -a", reported=unstarted("host_unreachable"), restores=forgot("a", 2, sent_in_copy=True)),
    night("+a -a", reported={"a": UnitRecord("lost")}),
    night("+a -a", reports={}, runs={}, restores=[Restore(2, runs={"run": ENDED}, sends={attempt("a")})]),
    night("+a -a", reported={"a": UnitRecord("lost")}, harsh=False, unrecorded={attempt("a")}),
    night("+flood -flood", tails={attempt("flood"): "y\ny\n0\n"}),
    troubled(bystanders={"run": "succeeded"}, output_bytes=MAX_OUTPUT),
]


@pytest.mark.parametrize(("check", "evidence"), BROKEN)
def test_a_broken_promise_fails_its_check_and_no_other(check, evidence):
    assert {violation.partition(":")[0] for violation in checks.violations(evidence)} == {check}


@pytest.mark.parametrize("evidence", SOUND)
def test_a_sound_or_excused_night_passes(evidence):
    assert checks.violations(evidence) == []


def test_every_check_is_shown_to_fail():
    assert {check for check, _ in BROKEN} == {check.__name__ for check in checks.CHECKS}


def test_a_child_that_outlives_the_kill_of_its_jobs_group_is_found_by_the_next_job(folder):
    witness = Witness(folder / "witness")

    def start(path, work):
        return subprocess.Popen(work, shell=True, env=os.environ | {"JOBNET_JOB": path}, start_new_session=True)

    with start("job", troubles.escape(folder, f"flock --shared {witness.close('gate')} true")) as job:
        eventually((folder / "job.escaped").exists)
        os.killpg(job.pid, signal.SIGKILL)
    start("too_soon", troubles.take_slot(folder)).wait()
    witness.open()
    subprocess.run(["flock", folder / "slot", "true"], check=True)
    start("in_time", troubles.take_slot(folder)).wait()

    assert troubles.found_survivors(folder) == ["too_soon"]


def test_a_bystander_that_is_held_up_is_late(cluster, monkeypatch):
    monkeypatch.setattr(scene, "_ENDLESS_S", 1)
    cluster.is_closing, cluster.restores = False, []
    held_up = scene.Scene(cluster, "no_manager", "scene", "agent1", "agent2", harsh=False)

    with pytest.raises(scene.Overdue):
        held_up.await_bystander(run := cluster.submit({"job": {"command": "true"}}))

    late = f"others_end_on_time: beside no_manager, the bystander {run} was left pending"
    assert checks.violations(night("", episodes=[held_up.episode])) == [late]
