"""Clock times, and waits for other dates, as people write them."""

import pytest

from jobnet.model.plan import AwaitedDates
from tests.support.jobnet_text import errors, jobs, read


def test_a_clock_time_and_a_duration_are_never_taken_for_each_other():
    plan = read("""
        timezone: asia/tokyo
        hold: true
        not_before: 00:00
        deadline: 2h
        jobs:
          a: {command: x, not_before: 06:00, deadline: 25:30}
          b: {command: x, deadline: 90s}
    """).plan

    times = [(step.not_before_minute, step.deadline_minute, step.deadline_ms) for step in plan.root.walk()]
    assert times == [(0, None, None), (360, 1530, None), (None, None, 90_000)]
    assert (plan.timezone, plan.deadline_ms, plan.root.hold) == ("Asia/Tokyo", 7_200_000, True)


@pytest.mark.parametrize("key", ["not_before", "deadline"])
@pytest.mark.parametrize("text", ["48:00", "6:60", "06:00:00", "6:00 pm", "0600", "6.00", "-1:00", "[06:00]"])
def test_what_only_looks_like_a_time_is_refused(key, text):
    [error] = errors(f"timezone: UTC\njobs: {{a: {{command: x, {key}: {text}}}}}")

    assert error.startswith(f"net.yaml:2: `{key}`")


def test_a_time_before_the_run_starts_is_warned_of():
    jobnet = read("""
        schedule: {business_day: every, at: 25:30, timezone: Europe/Berlin}
        jobs:
          a: {command: x, not_before: 06:00}
          b: {command: x, not_before: 30:00}
    """)

    [warning] = jobnet.warnings
    assert warning.startswith("net.yaml:3: ") and 'write "30:00"' in warning
    assert jobnet.plan.timezone == "Europe/Berlin"


@pytest.mark.parametrize(
    ("keys", "dates"),
    [
        ("", AwaitedDates()),
        ("date: previous, unit: 'a[b]/c'", AwaitedDates(previous=True, unit="a[b]/c")),
        ("date: 0", AwaitedDates(only_if_scheduled=True)),
        ("date: -1", AwaitedDates(-1, -1)),
        ("date: -6..0", AwaitedDates(-6, 0)),
    ],
)
def test_a_wait_names_its_dates(keys, dates):
    assert jobs(f"jobs: {{w: {{wait_for: {{jobnet: x, {keys}}}}}}}")["w"].step.awaited_dates == dates


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        *((f"jobnet: x, date: {text}", "`date` must be previous") for text in ["1", "0..-6", "-367", "2027-01-01"]),
        ("jobnet: x, unit: '${JOBNET_DATE}'", "no variable is replaced"),
        ("file: /in, date: -1", "only with `jobnet`"),
    ],
)
def test_a_wait_that_cannot_be_followed_is_refused(keys, said):
    [error] = errors(f"jobs: {{w: {{wait_for: {{{keys}}}}}}}")

    assert said in error
