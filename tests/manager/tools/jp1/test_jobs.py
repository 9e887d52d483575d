"""What each key becomes. Commands are judged by running them."""

import subprocess

import pytest

from jobnet.files.compiler import load_jobnet
from jobnet.model.nodes import Node
from tests.support.jp1 import job, net, order, string, unit


def sh(command, folder, **env):
    return subprocess.run(["/bin/sh", "-c", command], cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ('cm="note"; ex="!class1"; jty=n;', {"description": "note", "exec_agent": "!class1"}),
        ('wkp="/srv/x"; un="batch"; ha=y;', {"workdir": "/srv/x", "user": "batch", "hold": "true"}),
        (
            'env="A=no"; env="B=010"; env="C="; env="D=${x}=$y";',
            {"env": {"A": "no", "B": "010", "C": "", "D": "$${x}=$y"}},
        ),
        ("etm=90; fd=1501;", {"timeout": "1h30m", "estimate": "1501m"}),
        ("tho=0; jd=cod; ha=n; abr=n; rec=5; eu=ent; mm=and; nmg=n; ega=none; uem=n;", {}),
        ("pr=1;", {"nice": "19"}),
        ("pr=3;", {"nice": "0"}),
        ('pr=5; un="batch"; eu=def;', {"nice": "-20", "user": "batch"}),
        ("tho=4;", {"exit_codes": {"success": "0..4"}}),
        ("wth=2; tho=8;", {"exit_codes": {"success": "0..2", "warning": "3..8"}}),
        ("wth=8; tho=999;", {"exit_codes": {"success": "0..8", "warning": "9..255"}}),
        ("jd=nm; wth=1; tho=2;", {"exit_codes": {"success": "0..255"}}),
        ("jd=ab;", {"exit_codes": {"success": []}}),
        ("abr=y;", {"retry": {"times": "1", "delay": "1m"}}),
        ("abr=y; rec=3; rei=10; rjs=1; rje=255;", {"retry": {"times": "3", "delay": "10m"}}),
    ],
)
def test_keys_that_come_over(imported, theirs, ours):
    assert imported(net(job("a", theirs))).jobs["a"] == {"command": "true", **ours}


@pytest.mark.parametrize(
    ("ty", "keys", "why"),
    [
        ("pj", 'sc="x.exe";', "Windows job"),
        ("rq", "", "QUEUE job"),
        ("evwj", "", "event job"),
        ("zz", "", "unknown type"),
        ("j", "", "neither `te` nor `sc`"),
        ("j", 'te="a"; sc="b";', "both `te` and `sc`"),
        ("j", 'te="a"; prm="b";', "no `sc`"),
        ("j", 'te="##!/bin/ksh\nprint x";', "/bin/sh"),
        ("j", 'sc="a"; prm="b > c";', "shell syntax"),
        ("j", 'sc="$dir$/a";', "expand the $"),
        ("j", 'te="a"; eun=other;', "`eun=other`"),
        ("j", 'te="a"; pr=6;', "`pr=6`"),
        ("j", 'te="a"; eu=def;', "maps its owner"),
        ("j", 'te="a"; ha=w;', "`ha=w`"),
        ("j", 'te="a"; jd=exf; jdf="/x";', "`jd=exf`"),
        ("j", 'te="a"; jd=nm; so="/x";', "would hide"),
        ("j", 'te="a"; abr=y; rjs=5; rje=9;', "only exit codes 5 to 9"),
        ("j", 'te="a"; tho=x;', "not a number"),
        ("j", 'te="a"; tho=1; tho=2;', "several values"),
        ("j", 'te="a"; ex="東京";', "not a host name"),
        ("j", 'te="a"; ex="h!組";', "No host can define"),
        ("j", 'te="a"; env="JOBNET_RUN=1";', "left out"),
        ("j", 'te="a"; env="A=1"; env="A=2";', "another value"),
        ("j", 'te="a"; un="?AJS2U?";', "cannot come from a variable"),
        ("j", 'te="a ?AJS2A.B?";', "Rename it"),
        ("j", 'te="a"; env="A=$?AJS2A?";', "follows a $"),
        ("j", "te=\"cat <<'E'\n?AJS2A?\nE\";", "quoting"),
        ("j", f'te="{"x" * 200_000}";', "KiB long"),
        ("flwj", 'flwf="in/x";', "full Unix path"),
        ("flwj", 'flwf="/in/x"; jpoif=?AJS2X?:FLSIZE;', "FLSIZE"),
        ("flwj", 'flwf="/in/x"; flco=y; flwc=c:d;', "`flwc=c:d`"),
        ("flwj", 'flwf="/in/x"; flco=y; etm=5; ets=nr;', "`ets=nr`"),
        ("n", "", "holds no units"),
        ("n", 'ex="h!c";' + job("b"), "class in a jobnet"),
        ("n", "st=1,10:00;" + job("b"), "own schedule rules"),
    ],
    ids=lambda value: value[:30],
)
def test_what_would_only_be_approximated_is_marked(imported, ty, keys, why):
    result = imported(net(unit("a", ty, keys)))
    assert why in result.jobs["a"]["unsupported"]
    assert {problem.unit for problem in result.report.problems} == {"/net/a"}
    assert result.refusals


def test_a_marked_unit_keeps_its_definition_and_fails_if_only_unmarked(imported, tmp_path):
    result = imported(net(unit("a", "pj", 'sc="x.exe";')))
    assert '#   sc="x.exe";' in result.files[0].read_text()
    assert sh(result.jobs["a"]["command"], tmp_path).returncode == 1


def test_interval_and_file_watch_jobs(imported):
    watch = unit("watch", "flwj", 'flwf="/in/?AJS2DAY?.csv"; flco=y; flwi=30; etm=120;')
    jobs = imported(net(unit("pause", "tmwj"), unit("short", "tmwj", "tmitv=2;"), watch, order("pause", "watch"))).jobs
    assert (jobs["pause"], jobs["short"]) == ({"command": "sleep 600"}, {"command": "sleep 120"})
    wait = {"file": "/in/${AJS2DAY}.csv", "settle": "3s"}
    assert jobs["watch"] == {"after": "pause", "wait_for": wait, "timeout": "2h"}


def test_a_script_gets_its_parameters_and_standard_files(imported, tmp_path):
    (script := tmp_path / "it's a.sh").write_text('#!/bin/sh\ncat; printf "[%s]" "$@"; echo bad >&2')
    script.chmod(0o755)
    for name in ("in", "out; x", "err"):
        (tmp_path / name).write_text("old ")
    keys = f'sc="{script}"; prm="a #"b c#""; si="in"; so="out; x"; soa=add; se="err";'
    assert sh(imported(net(job("a", keys))).jobs["a"]["command"], tmp_path).returncode == 0
    assert (tmp_path / "out; x").read_text() == "old old [a][b c]"
    assert (tmp_path / "err").read_text() == "bad\n"


def test_output_and_errors_in_one_file_do_not_overwrite_each_other(imported, tmp_path):
    sh(imported(net(job("a", 'te="echo one; echo two >&2"; so="log"; se="log";'))).jobs["a"]["command"], tmp_path)
    assert (tmp_path / "log").read_text() == "one\ntwo\n"


@pytest.mark.parametrize("key", ["si", "so", "ev"])
def test_a_file_that_cannot_be_opened_fails_the_job_whatever_its_threshold(imported, tmp_path, key):
    done = sh(imported(net(job("a", f'te="echo ran >&2"; {key}="no/such"; tho=8;'))).jobs["a"]["command"], tmp_path)
    assert done.returncode > 8
    assert "ran" not in done.stderr


def test_a_variables_file_is_read_unexpanded_and_env_beats_it(imported, tmp_path):
    (tmp_path / "vars").write_text('# x=1\n\nOWN=file\nA= $(touch x) "\\n\nB=last')
    keys = f"""te={string('printf "%s|" "$OWN" "$A" "$B"')}; ev="vars"; env="OWN=job";"""
    done = sh(imported(net(job("a", keys))).jobs["a"]["command"], tmp_path, OWN="job")
    assert done.stdout == 'job| $(touch x) "\\n|last|'


def test_a_macro_variable_arrives_as_data_in_any_quoting(imported, tmp_path):
    text = """printf '%s|' "it's ?AJS2A?" 'x?AJS2A?y' ?AJS2B?z # don't ?AJS2UNUSED?\nprintf '?AJS2B?'"""
    result = imported(net(job("a", f'te={string(text)}; so="?AJS2B?.log"; ex="?AJS2H?!c"; wkp="/?AJS2B?";')))
    value = "$(touch x); '\""
    sh(result.jobs["a"]["command"], tmp_path, AJS2A=value, AJS2B="b")
    assert (tmp_path / "b.log").read_text() == f"it's {value}|x{value}y|bz|b"
    assert list(result.root["vars"]) == ["AJS2A", "AJS2B", "AJS2H"]
    assert (result.jobs["a"]["exec_agent"], result.jobs["a"]["workdir"]) == ("${AJS2H}!c", "/${AJS2B}")
    assert result.kinds == []


def test_lines_and_dollars_keep_the_meaning_that_they_had(imported):
    result = imported(net(unit("a", "j", 'te="false\ntrue"; tho=4; env="A=$HOME/$$PATH/$B";')))
    [job] = (node for node in Node(load_jobnet(*result.report.files).plan.root).walk() if node.kind == "job")
    assert job.step.shell == ("/bin/sh",)
    assert job.step.env == {"A": "$HOME/$$PATH/$B"}
