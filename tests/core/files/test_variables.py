"""Variables in a file: a value that names itself, and text that only looks like a reference."""

import json

import pytest

from jobnet.errors import InputError
from jobnet.files.agent_file import AgentFile
from jobnet.files.manager_file import ManagerFile
from jobnet.files.validation import load
from jobnet.model.resolution import CannotStart, resolve
from jobnet.model.variables import fill_in_host_values
from tests.support.jobnet_text import errors, jobs, read


def with_env(name, value):
    return json.dumps({"vars": {"DATA": "/d", "A": "1"}, "jobs": {"a": {"command": "x", "env": {name: value}}}})


def test_a_value_that_names_itself_extends_what_it_hides_down_to_the_hosts():
    job = jobs("""
        env: {PATH: "/outer:${PATH}", HOME: "${HOME}"}
        jobs: {a: {command: x, env: {PATH: "/inner:${PATH}", CACHE: "${HOME}/c"}, workdir: "${CACHE}"}}
    """)["a"]
    host = {"PATH": "/bin", "HOME": "/home/op"}

    found = resolve(job, "h", {})
    assert fill_in_host_values(found.env["PATH"], host) == "/inner:/outer:/bin"
    assert fill_in_host_values(found.workdir, host) == "/home/op/c"
    assert resolve(job, "h", {"PATH": "/given"}).env["PATH"] == "/inner:/outer:/given"


@pytest.mark.parametrize("keys", ['command: x, exec_agent: "${TO}"', 'wait_for: {jobnet: "${TO}"}'])
def test_a_hosts_value_cannot_decide_what_comes_before_the_host(keys):
    text = f'env: {{SITE: "${{SITE}}"}}\njobs: {{a: {{env: {{TO: "db-${{SITE}}"}}, {keys}}}}}'
    [error] = errors(text)
    assert "host's own SITE" in error

    job = jobs(f"vars: {{SITE: east}}\n{text}")["a"]
    with pytest.raises(CannotStart, match=r"db-\$\{SITE\}"):
        resolve(job, "h", {})


@pytest.mark.parametrize(
    ("name", "value", "fix"),
    [
        ("PATH", "/opt/my bin:$PATH", "Write ${PATH}."),
        ("JAVA_OPTS", "-Xmx1g $JAVA_OPTS", "Write ${JAVA_OPTS}."),
        ("OUT", "$DATA/out", "Write ${DATA}."),
        ("OUT", "/in/$JOBNET_DATE.csv", "Write ${JOBNET_DATE}."),
        ("OUT", "$HOME/out", "`HOME: ${HOME}`"),
    ],
)
def test_a_variable_without_braces_is_refused_unless_the_characters_are_meant(name, value, fix):
    [error] = errors(with_env(name, value))
    assert fix in error
    assert resolve(jobs(with_env(name, value.replace("$", "$$")))["a"], "h", {}).env[name] == value


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PASSWORD", "pa$$word$Secret$A!"),
        ("HASH", "$2b$12$R9h"),
        ("PS1", "$USER:$PWD$"),
        ("MATCH", "^(a|b)$|^$DATABASE"),
        ("LDFLAGS", "-rpath=$ORIGIN/lib"),
    ],
)
def test_other_dollars_are_passed_on_as_they_are(name, value):
    jobnet = read(with_env(name, value))
    assert (jobnet.plan.root.steps[0].env, jobnet.warnings) == ({name: value}, [])


def test_a_variable_in_what_may_be_a_command_gets_a_warning():
    [warning] = read(with_env("HOOK", "ls $DATA")).warnings
    assert "${DATA}" in warning


@pytest.mark.parametrize(
    "text",
    [
        "name: a-${X}\njobs: {a: {command: x}}",
        "jobs: {'a-${X}': {command: x}}",
        "jobs: {a: {command: x, for_each: ['${X}']}}",
        "jobs: {a: {command: x, for_each: {file: '${X}.txt'}}}",
        "jobs: {a: {command: x, user: '${X}'}}",
        "jobs: {a: {command: x, uses: '${X}'}}",
        "jobs: {a: {command: x, shell: '${X}'}}",
        "jobs: {a: {command: x}}\nschedule: {cron: 0 6 * * *, timezone: UTC, calendar: '${X}.yaml'}",
    ],
)
def test_a_reference_where_none_is_replaced_is_refused(text):
    [error] = errors(text)
    assert "has ${X}, but variables are replaced only in" in error


def test_vars_cannot_refer_to_each_other_but_may_hold_a_template():
    text = "vars: {BASE: /d, OUT: '${BASE}/out', MAIL: 'Dear ${name}'}\njobs: {a: {command: x}}"
    [error] = errors(text)
    assert "Move it from `vars` to `env`" in error
    assert read(text.replace("${B", "$${B")).plan.vars == {"BASE": "/d", "OUT": "${BASE}/out", "MAIL": "Dear ${name}"}


@pytest.mark.parametrize(
    ("model", "text"),
    [(ManagerFile, "channels: {ops: 'json://u:${PASSWORD}@host'}"), (AgentFile, "classes: {'${C}': {}}")],
)
def test_a_reference_in_a_hosts_file_is_refused(tmp_path, model, text):
    (file := tmp_path / "f.yaml").write_text(text)
    with pytest.raises(InputError, match="replaced"):
        load(model, file)


def test_a_bad_reference_is_reported_with_the_other_errors():
    found = errors("""
        jobs:
          a: {comand: x, outputs: [ROWS]}
          b: {after: a, command: x, workdir: "${ROWS}", env: {N: "${RWOS}"}}
    """)
    assert len(found) == 2 and "comand" in found[0] and '"RWOS"' in found[1]


@pytest.mark.parametrize(
    "units",
    [
        "a: {command: x, env: {DIR: /d, OUT: '${DIR}/out'}}",
        "a: {command: x, env: {DIR: /d}}, b: {command: x, workdir: '${DIR}'}",
        "a: {command: x, for_each: 1..2}, b: {command: x, workdir: '${JOBNET_ITEM}'}",
    ],
)
def test_a_value_that_does_not_reach_the_job_is_refused_before_the_run(units):
    [error] = errors(f"jobs: {{{units}}}")
    assert "has no value here" in error


def test_a_pattern_in_a_file_wait_gets_a_warning():
    [warning] = read("jobs: {a: {wait_for: {file: '/in/*.csv'}}}").warnings
    assert "not a glob" in warning
    assert not read("jobs: {a: {wait_for: {file: '/in/${JOBNET_DATE}.csv'}}}").warnings
