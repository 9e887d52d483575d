"""Which program runs a command, and what a file must say about it."""

import pytest

from tests.support.jobnet_text import errors, jobs, read

TWO_LINES = r'command: "a\nb"'


@pytest.mark.parametrize(
    ("root", "job", "shell", "is_script"),
    [
        ("", "command: a; b", (), False),
        ("", r'command: "a\n"', (), False),
        ("", TWO_LINES, ("/bin/sh", "-e"), False),
        ("shell: sh", TWO_LINES, ("/bin/sh",), False),
        ("shell: bash -eo pipefail", "command: a", ("bash", "-eo", "pipefail"), False),
        ("shell: bash", """shell: "'/my sh' -x", command: a""", ("/my sh", "-x"), False),
        ("shell: sh", r'command: "#!/usr/bin/env python3\nb"', ("/usr/bin/env", "python3"), True),
        ("", r'command: "\n#! /bin/bash -e -u\nb"', ("/bin/bash", "-e", "-u"), True),
        ("shell: bash", "wait_for: {file: x}", (), False),
    ],
)
def test_the_nearest_choice_of_a_program_wins(root, job, shell, is_script):
    step = jobs(f"{root}\njobs: {{net: {{jobs: {{a: {{{job}}}}}}}}}")["net/a"].step
    assert (step.shell, step.is_script) == (shell, is_script)


def test_nice_is_inherited_and_zero_is_a_value():
    found = jobs("nice: -5\njobs: {a: {command: x}, n: {nice: 0, jobs: {b: {command: x}, c: {nice: 19, command: x}}}}")
    assert {path: job.step.nice for path, job in found.items()} == {"a": -5, "n/b": 0, "n/c": 19}


@pytest.mark.parametrize(
    "units",
    [
        f"a: {{{TWO_LINES}, exit_codes: {{warning: 1}}}}",
        f"a: {{{TWO_LINES}}}, b: {{after: a, when: {{exit_code: 0}}, command: x}}",
    ],
)
def test_several_lines_that_are_judged_by_their_code_need_a_choice(units):
    [error] = errors(f"jobs: {{{units}}}")
    assert '"a"' in error and "`shell: sh`" in error and "`shell: sh -e`" in error
    assert read(f"shell: sh\njobs: {{{units}}}")
    assert read(f"jobs: {{{units}}}".replace('"a', '"#!/bin/sh'))


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ("command: x, shell: true", "must be a program"),
        ("command: x, shell: ''", "must be a program"),
        ('command: x, shell: "bash \'"', "must be a program"),
        ("command: x, nice: 20", "from -20 to 19"),
        ("command: '#!/bin/bash echo folded'", "nothing below"),
        (r'command: "#!\nx"', "names no program"),
    ],
)
def test_a_program_that_would_run_nothing_is_refused(keys, says):
    [error] = errors(f"jobs: {{a: {{{keys}}}}}")
    assert says in error
