"""Each check of the chaos harness can fail, and each excuse covers only its own case."""

import os
import re
import signal
import subprocess
from collections import defaultdict
from contextlib import closing
from types import SimpleNamespace

import pytest

from jobnet.model.records import UnitRecord
from tests.support.waiting import eventually
from tests.support.witness import Witness
from tests.system.faults.chaos import arrival_checks, checks, scene, troubles
from tests.system.faults.chaos.demands import demands_of
from tests.system.faults.chaos.evidence import Attempt, CodeWitness, Episode, Evidence, Order, Restore, Sighting
from tests.system.faults.chaos.jobnets import MAX_OUTPUT, ON_FILE, on_file_jobnet
from tests.system.faults.chaos.partner import Partner

JOB = {"exit_codes": {"success": "0..0"}}
JOBNET = {
    "exec_agent": "east",
    "jobs": {
        "a": JOB,
        "flood": JOB,
        "b": {"after": ["a"], "jobs": {"in": JOB}},
        "c": {"after": ["a"], "when": "always", **JOB},
        "free": {"for_each": "1..7", **JOB},
        "tape": {"for_each": "1..3", "uses": "tape", **JOB},
        "capped": {"for_each": "1..2", "max_parallel": 1, **JOB},
        "shared": {"exec_agent": "pair", **JOB},
        "retried": {"retry": {"times": 1}, **JOB},
        "ranked": {"max_parallel": 1, "jobs": {"high": {"priority": 1, **JOB}, "low": {"priority": 0, **JOB}}},
        "list": {"exit_codes": {"success": "0..99"}},
        "each": {"after": ["list"], "for_each": {"output": "ITEMS"}, **JOB},
    },
}
GLOB = {
    "exec_agent": "east",
    "jobs": {"arrive": {"wait_for": {}}, "each": {"after": ["arrive"], "for_each": {"output": "FILES"}, **JOB}},
}
GIVEN_UP = UnitRecord("succeeded", exit_code=0, reported_late=True)
WORD = re.compile(r"([-+!])([^#@=]+)(?:#(\d))?(?:@(\w+))?(?:=(\d+))?")


def summary(run="run", name="net", state="succeeded", file=None):
    return SimpleNamespace(id=run, name=name, state=state, has_ended=state != "running", file=file, forgotten=False)


def attempt(path, number=1):
    return Attempt("run", path, number)


def night(story, class_name="", reported=None, file="", **changes):
    """In the story `+a` starts, `-a` exits with 0 and `!a` with 1. Unless `reported` differs, jobnet saw the same.

    `-a#2@small=7` also gives the attempt, the host and the exit code.
    """
    sightings = []
    for sign, path, number, host, code in (WORD.fullmatch(word).groups() for word in story.split()):
        code = int(code) if code else {"+": None, "-": 0, "!": 1}[sign]
        sightings.append(Sighting(attempt(path, int(number or 1)), host or "east", class_name, code, file))
    reports = {s.attempt: [UnitRecord("succeeded", attempt=s.attempt.number, exit_code=s.exit_code)] for s in sightings}
    reports |= {attempt(path): [record] for path, record in (reported or {}).items()}
    tails = {own: f"{own.path}\n{record.exit_code}\n" for own, [record] in reports.items()}
    reports = {own: records for own, records in reports.items() if own not in changes.get("unreported", ())}
    changes.pop("unreported", None)
    given = {"harsh": True, "acknowledged": {"run"}, "runs": {"run": summary()}, "reports": reports, "tails": tails}
    given |= {"finals": {own[:2]: record for own, [record] in reports.items()}, "actors": {"someone"}}
    return Evidence(sightings=sightings, **{"demands": defaultdict(lambda: demands_of(JOBNET))} | given | changes)


def at_once(name, copies):
    return " ".join(f"{sign}{name}[{item}]" for sign in "+-" for item in range(1, copies + 1))


def forgot(path, at, paused_at=None, **more):
    return [Restore(at, starts={attempt(path)}, paused_at=paused_at or at, **more)]


def asked(action, at, by="someone", path="", **more):
    return [Order("run", action, path, by, at, **{"answered_at": at} | more)]


def globbed(story, **changes):
    return night(story, demands={"run": demands_of(GLOB, ["x", "y"])}, **changes)


def unstarted(reason):
    return {"a": UnitRecord("failed_to_start", reason)}


def troubled(**seen):
    return night("", episodes=[Episode("trouble", **seen)])


RETRIED = "+retried !retried +retried#2 !retried#2"
MOVED = "+shared -shared +shared#2@small -shared#2@small"
LOW_FIRST = "+ranked/low -ranked/low +ranked/high -ranked/high"
LISTED = "+list -list=2 +each[3] -each[3]"
"""The exit code 2 stands for the items 3 and 4."""
TWO_RUNS = {"run": summary(), "again": summary("again")}
SECOND_RUN_RAN = night("+a -a", runs=TWO_RUNS, restores=[Restore(0, runs={"run": summary()})])
SECOND_RUN_RAN.sightings.append(Sighting(Attempt("again", "a", 1), "east", "", None))
SECOND_RUN_RAN.reports[Attempt("again", "a", 1)] = [UnitRecord("lost")]
BYPASSED = {("run", "each"): UnitRecord("bypassed")}
BROKEN = [
    ("order", night("+a +c -a -c", restores=[Restore(0)], orders=asked("kill", 0, path="a"))),
    ("order", night("+a +c -a -c", restores=[Restore(0)], orders=asked("kill", 0, path="b", may_be_forgotten=True))),
    ("right_host", night("+shared@west -shared@west")),
    ("right_host", night("+a@small -a@small")),
    ("priorities", night(LOW_FIRST)),
    ("priorities", night(LOW_FIRST, orders=asked("priority", 3))),
    ("repeats_are_asked", night(MOVED, restores=forgot("shared", 2))),
    ("repeats_are_asked", night(MOVED, orders=asked("rerun", 0))),
    ("repeats_are_asked", night(MOVED, orders=asked("rerun", 3))),
    ("repeats_are_asked", night("+shared +shared#2@small -shared -shared#2@small", orders=asked("rerun", 1))),
    ("repeats_are_asked", night(f"{RETRIED} +retried#3 !retried#3")),
    ("repeats_are_asked", night(f"{LISTED} +each[4] -each[4] +each[4]#2 -each[4]#2")),
    ("reruns_run", night("+a -a", orders=asked("rerun", 2, repeats={"a": 1}))),
    ("orders_are_kept", night("", orders=asked("kill", 0, by="unknown"))),
    ("one_run_per_key", SECOND_RUN_RAN),
    ("only_a_loss_pauses", night("", needless_pauses=["The cluster paused itself."])),
    ("a_loss_pauses", night("+a -a", restores=[Restore(2, starts={attempt("a")})])),
    ("a_loss_pauses", night("+a -a", restores=[Restore(0, paused_at=0, started_in_pause={attempt("a")})])),
    ("one_run_per_file", night("", files=["x"])),
    ("one_run_per_file", night("", runs={"run": summary(file=".x")})),
    ("one_run_per_file", night("+a -a", file="x", files=["x"], runs=TWO_RUNS | {"again": summary("again", file="x")})),
    ("files_are_whole", night("+a -a=101")),
    ("copies_are_listed", night(f"{LISTED} +each[5] -each[5]", finals={})),
    ("items_have_copies", night(LISTED)),
    ("items_have_copies", night("+list -list=2", finals=BYPASSED)),
    ("items_have_copies", globbed("+each[x] -each[x]")),
    ("items_have_copies", globbed("", finals=BYPASSED)),
    ("single_start", night("+a -a +a -a", restores=forgot("a", 2))),
    ("host_limits", night(at_once("free", 7), restores=forgot("free[1]", 1))),
    ("class_limits", night(at_once("free", 2), "one", restores=forgot("free[1]", 1))),
    ("resources", night(at_once("tape", 3), reported={"tape[1]": GIVEN_UP})),
    ("resources", night(at_once("tape", 3), restores=forgot("tape[1]", 3))),
    ("resources", night(at_once("tape", 3), restores=forgot("tape[1]", 1))),
    ("resources", night(at_once("tape", 3), restores=forgot("tape[1]", 1, runs={"run": summary(name=ON_FILE)}))),
    ("max_parallel", night(at_once("capped", 2))),
    ("order", night("+b/in -b/in +a -a")),
    ("order", night("+a +b/in -a -b/in")),
    ("order", night("+a !a +b/in -b/in", restores=forgot("a", 2))),
    ("unstarted_never_ran", night("+a -a", reported=unstarted("host_unreachable"))),
    ("unstarted_never_ran", night("+a -a", reported=unstarted("host_unreachable"), restores=forgot("a", 2))),
    ("exit_codes", night("+a !a", reported={"a": UnitRecord("succeeded", exit_code=0)})),
    ("exit_codes", night("", reported={"a": UnitRecord("succeeded", exit_code=0)})),
    ("exit_codes", night("+a -a", reported={"a": UnitRecord("lost")}, harsh=False)),
    ("exit_codes", night("+a -a", reported={"a": UnitRecord("killed")}, harsh=False)),
    ("exit_codes", night("+a -a", reports={}, restores=forgot("a", 2))),
    ("exit_codes", night("+shared -shared", reports={}, restores=forgot("shared", 2))),
    ("exit_codes", night(RETRIED, unreported=[attempt("retried")], restores=forgot("retried", 2))),
    ("runs_end", night("+a -a", runs={}, restores=[Restore(2, runs={"run": summary()})])),
    ("output_kept", night("+a -a", tails={attempt("a"): "a\n"})),
    ("runs_end", night("", runs={}, restores=[Restore(0, runs={"other": summary()})])),
    ("runs_end", night("", runs={"run": summary(state="running")})),
    ("one_run_per_key", night("", runs=TWO_RUNS)),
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
    night("+a +c -a -c", restores=[Restore(0)], orders=asked("kill", 0, path="a", may_be_forgotten=True)),
    night(f"+a -a +b/in -b/in {at_once('free', 6)} {at_once('tape', 2)}", harsh=False),
    night(at_once("capped", 2), reported={"capped[1]": GIVEN_UP}),
    night(at_once("tape", 3), restores=forgot("tape[1]", 1, paused_at=3)),
    night(at_once("tape", 3), restores=forgot("tape[1]", 1, runs={"run": summary()})),
    night(at_once("tape", 3), restores=forgot("tape[1]", 1), reported={"tape[1]": GIVEN_UP}),
    night(LOW_FIRST, orders=asked("priority", 0)),
    night(RETRIED),
    night(MOVED, orders=asked("rerun", 2, repeats={"shared": 1})),
    night(MOVED, orders=asked("rerun", 0, answered_at=None)),
    night(MOVED, orders=asked("rerun", 2), unreported=[attempt("shared")], restores=forgot("shared", 4)),
    night("+a -a", orders=asked("rerun", 2, by="unknown", repeats={"a": 1}, may_be_forgotten=True)),
    night("+a -a", runs=TWO_RUNS, restores=[Restore(0, runs={"run": summary()})]),
    night("+a -a", file="x", files=["x"], runs={"run": summary(file="x")}),
    night(f"{LISTED} +each[4] -each[4]"),
    night("+list -list", finals=BYPASSED),
    globbed("+each[x] -each[x] +each[y] -each[y]"),
    night("+a -a", reported={"a": UnitRecord("lost")}),
    night("", runs={}, restores=[Restore(0, runs={"run": summary()})]),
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


def test_a_job_that_reads_a_file_during_its_upload_says_so(folder):
    witness = CodeWitness(folder / "sightings")
    with closing(Partner(SimpleNamespace(folder=folder), seed=1)) as partner:
        partner.begin(file := partner.inbox / "0.csv")
        command = on_file_jobnet(witness, partner.inbox)["jobs"]["read"]["command"]
        env = os.environ | {"JOBNET_FILE": str(file), "JOBNET_JOB": "read", "JOBNET_ATTEMPT": "1"}
        subprocess.run(command, shell=True, env=env, capture_output=True, check=False)

    evidence = SimpleNamespace(sightings=witness.catch_up().sightings)
    assert list(arrival_checks.files_are_whole(evidence)) == ["/read#1 read half a file"]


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
