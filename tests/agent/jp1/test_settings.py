"""`jajs_config` and `jbssetcnf`, as changes to ordinary agent files."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobnet.errors import InputError
from jobnet.files.agent_file import AgentFile
from jobnet.files.validation import load
from jobnet_agent.jp1 import config_folder, settings

CLASS = r"[node\JP1QLAGENT\AJSQL_CLASS\c]"
FIVE = "AJSQL_CJOBMAX=dword:5"


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("JOBNET_CONFIG_DIR", str(tmp_path))
    return tmp_path / "node.agent.yaml"


def configure(key, *values):
    config_folder.apply([settings.from_arguments(key, values)])


def limits(file):
    return load(AgentFile, file).limits()


def test_values_are_hexadecimal_and_each_may_be_set_alone(file):
    configure(CLASS, '"AJSQL_CJOBMAX"=dword:00000200')
    configure(CLASS, "AJSQL_CJOBWAITMAX=dword:fF")
    configure(r"[NODE\JP1QLAGENT]", "AJSQL_JOBMAX=dword:400", "AJSQL_JOBWAITMAX=dword:0")
    assert limits(file) == {"": (1024, 0), "c": (512, 255)}


@pytest.mark.parametrize("name", ["no", "010", "null", "<<", "a:#b", "*x", '"', "{a},"])
@pytest.mark.parametrize("before", ["", "classes: {}"])
def test_a_class_name_stays_as_typed(file, name, before):
    file.write_text(before)
    configure(rf"[node\JP1QLAGENT\AJSQL_CLASS\{name}]", FIVE)
    assert limits(file)[name] == (5, None)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# 上限\nusers: [x]  # who", "# 上限\nusers: [x]  # who\nclasses:\n  c:\n    max_running: 5\n"),
        ("classes:\n  c:\n    max_running: 9  # db\n", "classes:\n  c:\n    max_running: 5  # db\n"),
        (
            "classes:\n    b: {}\n# who\nusers: x\n",
            "classes:\n    b: {}\n    c:\n      max_running: 5\n# who\nusers: x\n",
        ),
        ("classes:\n  c:  # db\nusers: x\n", "classes:\n  c:  # db\n    max_running: 5\nusers: x\n"),
        ("classes: {c: {max_waiting: 1}}\n", "classes: {c: {max_running: 5, max_waiting: 1}}\n"),
        ("\ufeffclasses:\r\n  c:\r\n    max_running:\r\n", "classes:\n  c:\n    max_running: 5\n"),
    ],
)
def test_a_file_that_people_edited_keeps_its_comments_and_mode(file, before, after):
    file.write_text(before)
    file.chmod(0o640)
    configure(CLASS, FIVE)
    assert file.read_text() == after
    assert file.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("before", "why"),
    [("classes: {b: &same {max_running: 1}, c: *same}\n", "by hand"), ("max_runing: 1\n", "not a known key")],
)
def test_a_file_that_cannot_be_changed_safely_is_left_alone(file, before, why):
    file.write_text(before)
    with pytest.raises(InputError, match=why):
        configure(CLASS, FIVE)
    assert file.read_text() == before


@pytest.mark.parametrize(
    ("key", "value", "why"),
    [
        ("[JP1_DEFAULTJP1QLAGENTAJSQL_CLASSc]", FIVE, "needs in quotes"),
        (r"[node\JP1AJSMANAGER]", FIVE, "not a key"),
        (r"[../x\JP1QLAGENT]", FIVE, "not a host name"),
        (r"[..\JP1QLAGENT]", FIVE, "not a host name"),
        (r"[node\JP1QLAGENT\AJSQL_CLASS\組]", FIVE, "not a class name"),
        (rf"[node\JP1QLAGENT\AJSQL_CLASS\{'c' * 64}]", FIVE, "not a class name"),
        (CLASS, "AJSQL_JOBMAX=dword:1", 'Did you mean "AJSQL_CJOBMAX"'),
        (CLASS, "AJSQL_CJOBWAITMAX=200", "takes dword:"),
        (CLASS, "AJSQL_CJOBWAITMAX=dword:0x20", "takes dword:"),
        (CLASS, "AJSQL_CJOBWAITMAX=dword:100000", "is 1,048,576"),
        (CLASS, "AJSQL_CJOBMAX=dword:6", "given twice"),
    ],
)
def test_a_bad_key_or_value_changes_nothing(file, key, value, why):
    with pytest.raises(InputError, match=why):
        configure(key, FIVE, value)
    assert not list(file.parent.iterdir())


def test_a_file_sets_several_hosts_or_with_one_bad_line_none(file, tmp_path):
    good = f'\ufeff{CLASS}\r\n"AJSQL_CJOBMAX"=dword:A\r\n\r\n[JP1_DEFAULT\\JP1QLAGENT\\AJSQL_CLASS\\bare\\]\r\n'
    (source := tmp_path / "conf").write_text(good + '"AJSQL_LOGDIR"="/tmp"\r\n')
    with pytest.raises(InputError, match=r'conf:5: jobnet has no setting "AJSQL_LOGDIR"'):
        settings.from_file(source)

    source.write_text(good)
    config_folder.apply(settings.from_file(source))
    machine = socket.gethostname().lower()
    assert config_folder.hosts() == [machine, "node"]
    assert limits(file) == {"": (None, None), "c": (10, None)}
    assert list(limits(config_folder.file_of(machine))) == ["", "bare"]


def test_changes_made_at_once_are_all_kept(file):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: configure(rf"[node\JP1QLAGENT\AJSQL_CLASS\c{n}]", FIVE), range(16)))
    assert len(load(AgentFile, file).classes) == 16
