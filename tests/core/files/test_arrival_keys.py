"""`glob`, `new`, `settle` and `on_file` in a jobnet file."""

import datetime

import pytest

from jobnet.errors import InputError
from jobnet.files.compiler import parse_jobnet
from jobnet.model.nodes import Node
from jobnet.model.resolution import CannotStart, resolve_in_run
from jobnet.model.runs import new_run
from jobnet.model.schedule import OnFile

WATCH = "host: GW, glob: /in/*.csv, existing: run"


def read(on_file=WATCH, beside="", root="", job="command: x", **variables):
    text = f"schedule: {{on_file: {{{on_file}}}, timezone: UTC, {beside}}}\n{root}\njobs: {{a: {{{job}}}}}"
    return parse_jobnet(text.encode(), "in.yaml", variables)


def test_a_watch_settles_for_30_s_and_its_runs_queue():
    jobnet = read()
    assert (jobnet.rule.on_file, jobnet.plan.overlap) == (OnFile("gw", "/in/*.csv", "run", 30_000), "queue")


def test_a_watchs_host_and_pattern_take_the_values_of_the_deploy():
    jobnet = read("host: '${HOST}', glob: '${DIR}/*', existing: run", root="vars: {HOST: A, DIR: x}", DIR="/srv")
    assert str(jobnet.rule) == "on file a:/srv/*"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"on_file": "host: gw, glob: /in/*"}, "needs `existing`"),
        ({"on_file": "host: gw, glob: in/*, existing: run"}, "must start with /"),
        ({"on_file": "host: gw!a, glob: /in/*, existing: run"}, "takes no slot"),
        ({"on_file": "host: gw, glob: '/${JOBNET_DATE}/*', existing: run"}, "takes only `vars`"),
        ({"beside": "catch_up: latest"}, "`catch_up`, which does not go with `on_file`"),
        ({"beside": "cron: '@daily'"}, "takes one of"),
        ({"root": "overlap: skip"}, "would lose the files"),
        ({"job": "wait_for: {glob: a*, file: a}"}, "takes one of"),
        ({"job": "wait_for: {jobnet: a, new: true}"}, "only with `file` or `glob`"),
        ({"job": "wait_for: {glob: a*}, outputs: [A, B]"}, "one output"),
        ({"job": "wait_for: {file: a}, outputs: [A]"}, "cannot have `outputs`"),
    ],
)
def test_keys_that_cannot_work_are_refused(keys, words):
    with pytest.raises(InputError, match=words):
        read(**keys)


def awaited(plan, file):
    record = new_run(plan, datetime.date(2027, 1, 1), "test")
    record.file = file
    return resolve_in_run(Node(plan.root).locate("a"), record, plan.vars).awaited


def test_in_a_pattern_the_runs_file_stands_for_itself_and_other_variables_are_patterns():
    plan = read(root="vars: {END: '.*'}", job="wait_for: {glob: '${JOBNET_FILE}${END}'}").plan
    assert awaited(plan, b"/in/a[1]*.csv") == "/in/a[[]1][*].csv.*"


def test_a_file_that_is_set_wins_and_a_run_with_none_starts_no_job():
    job = "wait_for: {file: '${JOBNET_FILE}'}"
    assert awaited(read(job=job, JOBNET_FILE="/moved").plan, b"/in/a.csv") == "/moved"
    with pytest.raises(CannotStart, match="has no file"):
        awaited(read(job=job).plan, b"")
