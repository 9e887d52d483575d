"""The keys for work that only a run settles: a `for_each` over an output, priorities, and groups of hosts."""

import pytest

from jobnet.errors import InputError
from jobnet.files.cluster_file import ClusterFile
from jobnet.files.manager_file import ManagerFile
from jobnet.files.validation import load_bytes
from tests.support.jobnet_text import errors, jobs, read

LIST = "{command: ls, outputs: FILES}"
EACH = "for_each: {output: FILES}, command: cat"


@pytest.mark.parametrize(
    "units",
    [
        f"load: {{after: list, {EACH}, env: {{A: '${{JOBNET_ITEM}}'}}}}, list: {LIST}",
        f"list: {LIST}, a: {{after: list, command: x}}, b: {{after: list, command: x}}, "
        f"load: {{after: [a, b], {EACH}}}",
        f"a: {{jobs: {{list: {LIST}}}}}, b: {{after: a, jobs: {{load: {{{EACH}}}}}}}",
        f"a: {{for_each: 1..2, jobs: {{list: {LIST}, load: {{after: list, {EACH}}}}}}}",
        f"list: {LIST}, unrelated: {LIST}, load: {{after: list, {EACH}, max_parallel: 2, outputs: FILES}}",
    ],
)
def test_items_may_come_from_any_one_job_upstream(units):
    steps = read(f"jobs: {{{units}}}").plan.root.walk()
    assert [(step.name, step.items_from) for step in steps if step.items_from] == [("load", "FILES")]


@pytest.mark.parametrize(
    ("units", "after", "words"),
    [
        ("a: {command: x}", "a", "which no job has. Give a job in `after` the key `outputs: [FILES]`."),
        ("a: {command: x, outputs: FILE}", "a", 'Did you mean "FILE"?'),
        (f"a: {LIST}", "[]", "no job that writes it comes before this unit"),
        (f"a: {LIST}\n  b: {{jobs: {{c: {LIST}}}}}", "[a, b]", 'both "a" and "b/c" write'),
        (f"a: {{for_each: 1..2, jobs: {{b: {LIST}}}}}", "a", 'every copy of "a" writes'),
    ],
)
def test_items_with_no_single_source_are_refused(units, after, words):
    (error,) = errors(f"jobs:\n  load: {{after: {after}, {EACH}}}\n  {units}")
    assert error.startswith('net.yaml:2: `for_each` names the output "FILES"')
    assert words in error


def test_an_exit_code_of_run_time_copies_cannot_be_tested():
    text = f"jobs: {{a: {LIST}, b: {{after: a, {EACH}}}, c: {{after: b, when: {{exit_code: 0}}, command: x}}}}"
    assert "with no `for_each`" in errors(text)[0]


def test_the_nearest_priority_wins_even_when_it_is_zero():
    found = jobs("""
        priority: 10
        jobs:
          a: {command: x}
          b: {command: x, priority: 0}
          c: {priority: -100, jobs: {d: {command: x}, e: {command: x, priority: 100}}}
        """)
    assert {path: job.step.priority for path, job in found.items()} == {"a": 10, "b": 0, "c/d": -100, "c/e": 100}


@pytest.mark.parametrize("value", ["101", "high", "1.5"])
def test_a_priority_is_a_whole_number_in_its_range(value):
    assert "from -100 to 100" in errors(f"jobs: {{a: {{command: x, priority: {value}}}}}")[0]


def test_the_case_of_groups_and_members_does_not_count():
    manager = load_bytes(ManagerFile, b"groups: {App: [App1, app2], one: db1}", "manager.yaml")
    assert manager.groups == {"app": ["app1", "app2"], "one": ["db1"]}


@pytest.mark.parametrize(
    ("groups", "words"),
    [
        ("{app: []}", "`app` has no members"),
        ("{app: [app1, APP1]}", '`app` has "app1" twice'),
        ("{app: app1, App: app1}", "which are one group"),
        ("{app: [app1, 'app2!x']}", "is not a host name"),
        ("{app: [app1], all: [app]}", '"app" both as a group and as a member of "all"'),
        ("{App2: [app1]}", '"app2", which is also in `groups`'),
        ("{app: [ap1]}", 'lacks "ap1", a member of the group "app". Did you mean "app1"?'),
    ],
)
def test_a_mistake_in_a_group_is_named(groups, words):
    with pytest.raises(InputError) as refusal:
        load_bytes(ClusterFile, f"groups: {groups}\nhosts: {{app1: {{}}, app2: {{}}}}".encode(), "cluster.yaml")
    assert words in str(refusal.value)
