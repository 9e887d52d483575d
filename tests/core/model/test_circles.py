"""Which waits between jobnets could never end."""

import pytest

from jobnet.model.circles import find_circle
from tests.support.jobnet_text import read


def circle(**jobnets):
    found = find_circle(read(text, f"{name}.yaml").plan for name, text in jobnets.items())
    return found and sorted(map(str, found.waits))


def waiting(keys, more=""):
    return f"jobs: {{early: {{command: x}}, w: {{wait_for: {{{keys}}}}}, late: {{after: w, {more or 'command: x'}}}}}"


@pytest.mark.parametrize(
    ("keys", "is_circle"),
    [
        ("", True),
        ("date: -6..0", True),
        ("date: previous", False),
        ("date: -6..-1", False),
        ("unit: early", False),
        ("unit: late", True),
        ("unit: w", True),
        ("unit: unknown", False),
    ],
)
def test_only_what_is_behind_a_wait_on_the_same_date_makes_a_circle(keys, is_circle):
    assert bool(circle(a=waiting(f"jobnet: a, {keys}"))) == is_circle
    assert bool(circle(a=waiting("jobnet: b"), b=waiting(f"jobnet: a, {keys}"))) == is_circle


def test_a_circle_leaves_out_the_jobnets_that_only_wait_for_it():
    inner = waiting("jobnet: c", "for_each: [east], jobs: {send: {command: x}}")
    by_variable = "vars: {NEXT: b}\n" + waiting("jobnet: '${NEXT}', unit: 'late[east]/send'")

    assert circle(outside=waiting("jobnet: a"), a=by_variable, b=inner, c=waiting("jobnet: a")) == [
        "a/w waits for b/late[east]/send",
        "b/w waits for c",
        "c/w waits for a",
    ]


def test_each_copy_waits_for_its_own_jobnet():
    copies = "jobs: {w: {for_each: [b, c], wait_for: {jobnet: '${JOBNET_ITEM}'}}}"

    assert circle(a=copies, b=waiting("jobnet: a, unit: 'w[c]'")) is None
    assert circle(a=copies, b=waiting("jobnet: a, unit: 'w[b]'")) == ["a/w[b] waits for b", "b/w waits for a/w[b]"]


def test_a_long_circle_is_told_in_order_and_briefly():
    plans = [read(waiting(f"jobnet: n{(n + 1) % 50}"), f"n{n}.yaml").plan for n in range(50)]

    found = find_circle(plans)

    assert [wait.awaited for wait in found.waits[:-1]] == [wait.name for wait in found.waits[1:]]
    assert len(found.names) == 50 and "39 more" in str(found)
