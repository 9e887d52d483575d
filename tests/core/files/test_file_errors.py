"""A bad file is refused with its name, the line and the fix."""

import json
import os

import pytest

from jobnet.errors import InputError
from jobnet.files.compiler import load_jobnet
from tests.support.jobnet_text import errors, read

KIB = 1024


def test_every_error_is_reported_at_once_in_the_order_of_its_line():
    found = errors("""
        nmae: nightly
        jobs:
          extract:
            comand: ./extract.sh
          load:
            after: extarct
            exec_agent: agent 1
            jobs:
              a: {command: x, after: b}
              b: {command: x, after: a}
              c/d: {command: x}
          load: {command: x}
    """)
    assert found == [
        'net.yaml:1: "nmae" is not a known key. Did you mean "name"?',
        'net.yaml:4: "comand" is not a known key. Did you mean "command"?',
        'net.yaml:6: `after` names "extarct", which is not in this jobnet. Did you mean "extract"?',
        'net.yaml:7: `exec_agent`: "agent 1" is not a host name. Use 1 to 255 letters, digits, ".", "-" and "_".',
        "net.yaml:9: These wait for each other in a cycle: a -> b -> a. Remove one `after`.",
        'net.yaml:11: "c/d" is not a name. Use 1 to 255 characters, without "/", "[", "]" or control characters.',
        'net.yaml:12: "load" is already on line 5. Rename or remove one.',
    ]


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        ("", 1, "needs `jobs`"),
        ("# only a comment", 1, "needs `jobs`"),
        ("- a\n- b", 1, "`key: value`"),
        ("name: a\njobs:", 2, "needs `jobs`"),
        ("jobs:\n  - command: x", 1, "not a list"),
        ("jobs:\n  a: ./run.sh", 2, "`command: ./run.sh`"),
        ("jobs:\n  a:", 2, "`command: ./run.sh`"),
        ("jobs:\n  a:\n    description: x", 2, "needs a `command`"),
        ("jobs:\n  a:\n    command: ' '", 2, "needs a `command`"),
        ("jobs:\n  a:\n    jobs: {}", 3, "needs `jobs`"),
        ("jobs:\n  a:\n    command: x\n    jobs: {b: {command: x}}", 2, "both `command` and `jobs`"),
        ("jobs:\n  a:\n    command: [ -f x ]", 3, "quote"),
        ("jobs:\n  a:\n    command: [ -f x ] && y", 3, "quote"),
        ("jobs:\n  a:\n    command: echo a: b", 3, "quote"),
        ('jobs:\n  a:\n    command: "$HOME"/run.sh', 3, "quote"),
        ('jobs:\n  a:\n    command: "grep \\d f"', 3, "single quotes"),
        ("jobs:\n  a:\n    command: *.sh", 3, "quote"),
        ("jobs:\n  a:\n    command: *base", 3, "No anchor &base"),
        ("jobs: &all\n  a:\n    jobs: *all", 3, "No anchor &all"),
        ("jobs:\n  a:\n    <<: text\n    command: x", 3, "`<<` takes a mapping"),
        ("jobs:\n  a:\n\tcommand: x", 3, "spaces, not tabs"),
        ("jobs:\n  a:\n    command: x\n   after: b", 4, "indentation"),
        ("jobs:\n\u3000a: {command: x}", 2, "U+3000"),
        ("jobs:\n\xa0\xa0a:\n\xa0\xa0\xa0\xa0command: x", 2, "U+00A0"),
        ("name:\xa0a\njobs: {a: {command: x}}", 2, "U+00A0"),
        ("jobs:\n  a:\n    command:x", 2, 'space after ":"'),
        ('jobs:\n  a:\n    command: "x\\0"', 3, "NUL"),
        ("jobs:\n  日本:\n    command: \x1b[0m", 3, "U+001B"),
        ("jobs: {a: {command: x}}\n---\njobs: {b: {command: x}}", 3, "second document"),
        ("jobs:\n  a:\n    command: x\n    command: y", 4, "already on line 3"),
        ("jobs:\n  a:\n    command: x\n    after: a", 4, "a -> a"),
        ("jobs:\n  a: {command: x}\n  b: {command: x}\n  c:\n    command: x\n    after: a, b", 6, "[a, b]"),
        ("jobs:\n  a: {command: x}\n  n:\n    jobs:\n      b: {command: x, after: a}", 5, "beside this one"),
        ("jobs:\n  a[1]:\n    command: x", 2, "not a name"),
        ('jobs:\n  "a\\e[2J":\n    command: x', 2, r'"a\x1b[2J" is not a name'),
        ("jobs:\n  a:\n    command: x\n    env: [A=b]", 4, "`key: value` pairs"),
        ("jobs:\n  a:\n    command: x\n    env:\n      A-B: c", 5, "not a variable name"),
        ("jobs:\n  a:\n    command: x\n    env:\n      JOBNET_HOST: c", 5, "Rename it"),
        ("jobs:\n  a:\n    command: x\n    for_each: 16", 4, "like 1..16"),
        ("jobs:\n  a:\n    command: x\n    for_each: 9..1", 4, "Write 1..9"),
        ("jobs:\n  a:\n    command: x\n    for_each: [1..9]", 4, "without the brackets"),
        ("jobs:\n  a:\n    command: x\n    for_each: []", 4, "no items"),
        ("jobs:\n  a:\n    command: x\n    for_each: [x, y, x]", 4, "twice (items 1 and 3)"),
        ("jobs:\n  a:\n    command: x\n    for_each: {file: /etc/hostname}", 4, "cannot read a file here"),
        ("jobs:\n  a:\n    command: x\n    timeout: 30", 4, "needs a unit"),
    ],
)
def test_a_mistake_gives_one_error_with_its_line_and_fix(text, line, says):
    [error] = errors(text)
    assert error.startswith(f"net.yaml:{line}: ")
    assert says in error


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('{"jobs": {\n"a": {"command": "x"}\n"b": {"command": "y"}}}', "net.json:3: This is not valid JSON"),
        ('{"jobs": {\n"a": {"command": "x"},\n"a": {"command": "y"}}}', 'net.json:3: "a" is already on line 2'),
        ('{"jobs": {"a":\n{"command": "\\ud83c"}}}', "net.json:2: "),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=["comma", "duplicate", "surrogate", "deep"],
)
def test_json_errors_have_lines_too(text, says):
    [error] = errors(text, source="net.json")
    assert says in error


@pytest.mark.parametrize(
    ("content", "says"),
    [(None, "No such file"), (b"\n", "no items"), (b"a\n\nb\na\n", "lines 1 and 4"), (b"a\n\x93\x8c", "s.txt:2: ")],
)
def test_a_bad_file_of_items_is_an_error_at_its_for_each(tmp_path, content, says):
    if content:
        (tmp_path / "s.txt").write_bytes(content)
    [error] = errors("jobs:\n  a:\n    for_each: {file: s.txt}\n    command: x", folder=tmp_path)
    assert error.startswith("net.yaml:3: `for_each` ")
    assert says in error


def test_a_flood_of_errors_is_cut_short():
    found = errors("jobs:\n" + "".join(f"  j{n}: {{comand: x}}\n" for n in range(500)))
    assert found[100:] == ["Stopped after 100 problems."]


@pytest.mark.parametrize(
    "units",
    [
        "a: {for_each: 1..1000001, command: x}",
        "a: {for_each: 1..999999999999999999, command: x}",
        "a: {for_each: 1..1000, jobs: {b: {for_each: 1..1000, command: x}}}",
        "a: {for_each: 1..1000000, command: x}, b: {command: x}",
    ],
)
def test_over_a_million_units_are_refused_without_being_made(units):
    [error] = errors(f"jobs: {{{units}}}")
    assert "limit of 1,000,000 units" in error


def test_a_million_units_are_accepted():
    assert read("jobs: {a: {for_each: 1..1000000, command: x}}").plan.root.job_count() == 1_000_000


def test_aliases_that_would_expand_past_the_limits_are_refused():
    doubling = [f"  n{n + 1}: &n{n + 1} {{jobs: {{a: *n{n}, b: *n{n}}}}}" for n in range(50)]
    [error] = errors("\n".join(["jobs:", "  n0: &n0 {command: x}", *doubling]))
    assert "1,000,000 units" in error


@pytest.mark.parametrize("source", ["net.yaml", "net.json"])
def test_nesting_stops_at_64_levels(source):
    def nested(levels):
        return '{"jobs": {"n": ' * levels + '{"command": "x", "retry": {"times": 1, "on": ["failed"]}}' + "}}" * levels

    assert read(nested(64), source=source).plan.root.job_count() == 1
    for levels in (65, 10_000):
        [error] = errors(nested(levels), source=source)
        assert "64 levels" in error


@pytest.mark.parametrize("unit", [lambda text: {"command": text}, lambda text: {"command": "x", "env": {"A": text}}])
def test_a_command_or_variable_stops_at_100_kib_of_bytes(unit):
    assert read(json.dumps({"jobs": {"a": unit("é" * 50 * KIB)}}))
    [error] = errors(json.dumps({"jobs": {"a": unit("é" * 50 * KIB + "x")}}))
    assert "100 KiB" in error


def test_a_file_over_256_mib_is_refused_unread(tmp_path):
    (sparse := tmp_path / "big.yaml").touch()
    os.truncate(sparse, 1024**4)
    with pytest.raises(InputError, match=r"big\.yaml is over the limit of 256 MiB"):
        load_jobnet(sparse)


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent\.yaml: No such file"):
        load_jobnet(tmp_path / "absent.yaml")
    with pytest.raises(InputError, match="Is a directory"):
        load_jobnet(tmp_path)


@pytest.mark.parametrize(
    ("start", "entry", "says"),
    [
        ("", "- j{}", "not a list"),
        ("jobs:\n a:\n  for_each:\n", "   - j{}", "more entries than the limit"),
        ("jobs:\n", " j{}: {{jobs: {{a: {{command: x}}, b: {{command: x}}}}}}", "makes more than the limit"),
    ],
)
def test_reading_stops_where_a_file_passes_a_limit(monkeypatch, start, entry, says):
    monkeypatch.setattr("jobnet.files.document.MAX_UNITS", 100)
    [error] = errors(start + "\n".join(map(entry.format, range(200))) + "\n\t'what follows is never parsed")
    assert says in error
