"""Agents' and clusters' files, and the limits that follow from them."""

import pytest

from jobnet.errors import InputError
from jobnet.files.agent_file import AgentFile
from jobnet.files.cluster_file import ClusterFile
from jobnet.files.validation import load
from jobnet.model.admission import empty_loads


@pytest.fixture
def loaded(tmp_path):
    def load_text(model, text):
        (file := tmp_path / "hosts.yaml").write_bytes(text.encode())
        return load(model, file)

    return load_text


@pytest.mark.parametrize(
    ("text", "limits"),
    [
        ("", {"": (16, 100_000)}),
        ("\ufeff# 設定\r\nmax_running: 010\r\nmax_waiting: 0\r\n", {"": (10, 0)}),
        ("classes: {a: {max_running: 512, max_waiting: 256}}", {"": (528, 100_000), "a": (512, 256)}),
        ("max_waiting: 7\nclasses:\n  a: {max_running: 4}\n  A:\n", {"": (20, 7), "a": (4, 7), "A": (20, 7)}),
        ("max_running: 0\nclasses: {no: {max_waiting: 1}}", {"": (0, 100_000), "no": (0, 1)}),
        ("classes: {010: {max_running: 1000000}}", {"": (1_000_000, 100_000), "010": (1_000_000, 100_000)}),
    ],
)
def test_limits_that_are_left_out_take_their_defaults(loaded, text, limits):
    loads = empty_loads(loaded(AgentFile, text).limits())
    assert {name: (own.max_running, own.max_waiting) for name, own in loads.items()} == limits


@pytest.mark.parametrize("limit", ["-1", "1000001", "1.5", "ten", "no", "1,000", "0x10", "１０"])
def test_a_limit_is_a_whole_number_up_to_a_million(loaded, limit):
    with pytest.raises(InputError, match=r"hosts\.yaml:3: `max_waiting` must be a whole number from 0 to 1000000"):
        loaded(AgentFile, f"classes:\n  a:\n    max_waiting: {limit}")


@pytest.mark.parametrize("name", ["", "a b", "a!b", "a\\b", "a[", "a]", "クラス", "é", "x" * 64])
def test_a_class_name_is_short_printable_ascii(loaded, name):
    with pytest.raises(InputError, match=r"hosts\.yaml:2: .* is not a class name"):
        loaded(AgentFile, f"classes:\n  '{name}': {{}}")


def test_any_other_class_name_can_be_defined(loaded):
    name = '"#$%&()*+,-./:;<=>?@^_`{|}~'.ljust(63, "x")
    assert list(loaded(AgentFile, f"classes:\n  '{name}': {{}}").classes) == [name]


def test_a_clusters_hosts_are_lower_cased_and_the_first_is_local(loaded):
    cluster = loaded(ClusterFile, "hosts:\n  Agent2:\n  agent1: {max_running: 4}")
    assert (list(cluster.hosts), cluster.local_host) == (["agent2", "agent1"], "agent2")
    assert loaded(ClusterFile, "local: B\nhosts: {a: {}, b: {}}").local_host == "b"


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("local: a", ":1: `hosts` is missing"),
        ("hosts: {}", ":1: `hosts` is empty"),
        ("hosts: [a, b]", ":1: `hosts` must be `key: value` pairs"),
        ("hosts:\n  a:\n  A:", '"a" and "A", which are one host'),
        ("hosts:\n  a:\n  b c:", ':3: "b c" is not a host name'),
        ("hosts: {agent1: {}}\nlocal: agent2", ':2: `local` names "agent2", .* Did you mean "agent1"'),
        ("hosts:\n  a:\n    classes:\n      c: {max_runing: 1}", ':4: "max_runing" .* Did you mean "max_running"'),
        ("hosts:\n  a:\n    classes:\n      hosts: {max_runing: 1}", 'Did you mean "max_running"'),
        ("hosts:\n  classes:\n    clases: {}", 'Did you mean "classes"'),
    ],
)
def test_a_mistake_in_a_cluster_has_its_line_and_fix(loaded, text, says):
    with pytest.raises(InputError, match=says):
        loaded(ClusterFile, text)


def test_a_secret_whose_projects_are_blank_is_not_given_to_all(loaded):
    with pytest.raises(InputError, match=r"hosts\.yaml:2: `PW` has an empty `projects`"):
        loaded(AgentFile, "secrets:\n  PW:\n    file: pw\n    projects:\n")
