"""Which dates a wait needs, which are missing, and how that is told. March 2027 begins on a Monday."""

from datetime import date

import pytest

from jobnet.model.awaiting import MOST_RUNS_OF_A_DATE, Wait, judge, needed_dates
from jobnet.model.awaiting_words import advice, still_waiting
from jobnet.model.plan import AwaitedDates
from jobnet.model.records import RunRecord
from jobnet.model.states import State
from tests.support.awaited import KnownFacts
from tests.support.rules import jobnet, ms

DAILY, WEEKDAYS, POLL = "cron: 0 6 * * *", "business_day: every, at: '25:30'", "cron: 0 6-18 * * *"
SAME, PREVIOUS, LOAD = AwaitedDates(), AwaitedDates(previous=True), AwaitedDates(unit="load")


def facts_of(schedule, runs="", since="2027-01-01"):
    """A run is `DAY:STATE`, with `/STATE` for its unit `load`, and a `~` in front once it has expired."""
    facts = KnownFacts(rule=jobnet(schedule and f"{schedule}, timezone: UTC").rule, known_since=ms(since))
    for number, text in enumerate(runs.split(), 1):
        day, _, states = text.lstrip("~").partition(":")
        state, _, unit = states.partition("/")
        facts.all_runs.append(RunRecord(run := f"r{number}", "x", f"2027-03-{day}", state=State(state)))
        facts.units[run] = State(unit or state)
        facts.expired |= {run} if text.startswith("~") else set()
    return facts


def missing(dates, facts):
    """For a run of Monday the 15th."""
    return [one.date.day for one in judge(Wait("x", "2027-03-15", dates), facts).missing]


@pytest.mark.parametrize(
    ("schedule", "dates", "days"),
    [
        (WEEKDAYS, PREVIOUS, [12]),
        (WEEKDAYS, AwaitedDates(-1, -1), []),
        (WEEKDAYS, AwaitedDates(-6, 0), [9, 10, 11, 12, 15]),
        ("cron: 0 6 1 * *", PREVIOUS, [1]),
        ("cron: 0 6 1 * *", AwaitedDates(-6, 0), []),
        ("cron: 0 6 1 * *", SAME, [15]),
        ("cron: 0 6 1 * *", AwaitedDates(only_if_scheduled=True), []),
        (DAILY, AwaitedDates(only_if_scheduled=True), [15]),
        ("", PREVIOUS, [14]),
        ("", AwaitedDates(-2, 0), [13, 14, 15]),
        (WEEKDAYS, None, [15]),
    ],
)
def test_a_wait_needs_the_dates_on_which_its_jobnet_is_scheduled(schedule, dates, days):
    assert missing(dates, facts_of(schedule)) == days


def test_no_date_is_needed_from_before_the_calendar_begins():
    assert needed_dates(Wait("x", "0001-01-01", AwaitedDates(-6, 0)), None) == [date.min]


@pytest.mark.parametrize(
    ("schedule", "dates", "runs", "is_met"),
    [
        (DAILY, SAME, "15:warning", True),
        (DAILY, SAME, "15:bypassed", True),
        (DAILY, SAME, "15:skipped", False),
        (DAILY, SAME, "15:succeeded 15:skipped", True),
        (DAILY, SAME, "15:succeeded 15:failed", False),
        (DAILY, SAME, "15:succeeded 15:pending", False),
        (DAILY, SAME, "15:failed ~15:succeeded", True),
        ("", SAME, "15:succeeded 15:failed", False),
        (POLL, SAME, "15:succeeded 15:failed", True),
        (POLL, SAME, "14:succeeded 15:failed", False),
        (DAILY, None, "15:succeeded 15:failed", True),
        (DAILY, LOAD, "15:running/succeeded", True),
        (DAILY, LOAD, "15:failed/bypassed", True),
        (DAILY, LOAD, "15:succeeded/skipped", False),
        (DAILY, LOAD, "15:succeeded 15:running/pending", False),
        (DAILY, LOAD, "~15:succeeded/skipped", True),
        (DAILY, LOAD, "~15:failed/succeeded", False),
        (POLL, LOAD, "15:failed/succeeded 15:failed", True),
        (POLL, LOAD, "15:succeeded/skipped 15:failed", False),
        (POLL, LOAD, "~15:succeeded 15:failed", True),
        (DAILY, AwaitedDates(unit="laod"), "15:succeeded", False),
        (DAILY, AwaitedDates(unit="laod"), "~15:succeeded", False),
        (POLL, AwaitedDates(unit="laod"), "~15:succeeded 15:succeeded", False),
    ],
)
def test_which_runs_satisfy_a_wait(schedule, dates, runs, is_met):
    assert missing(dates, facts_of(schedule, runs)) == ([] if is_met else [15])


def test_runs_that_are_too_many_to_look_at_do_not_pass_for_expired_ones():
    assert missing(LOAD, facts_of(POLL, "15:succeeded/skipped " * (MOST_RUNS_OF_A_DATE + 1))) == [15]


@pytest.mark.parametrize(
    ("schedule", "runs", "since", "days"),
    [
        (DAILY, "", "2027-03-13T05:59", [13, 14, 15]),
        (DAILY, "", "2027-03-13T06:01", [14, 15]),
        (DAILY, "", "2027-04-01", [15]),
        (DAILY, "12:failed", "2027-04-01", [12, 15]),
        (WEEKDAYS, "", "2027-03-13T01:00", [12, 15]),
        (POLL, "", "2027-03-13T12:30", [13, 14, 15]),
        (POLL, "", "2027-03-13T18:30", [14, 15]),
        ("", "13:succeeded", "2027-04-01", [14, 15]),
        ("", "15:running", "2027-01-01", [15]),
        ("", "", "2027-01-01", [12, 13, 14, 15]),
    ],
)
def test_an_earlier_date_from_before_the_jobnets_time_is_not_awaited(schedule, runs, since, days):
    assert missing(AwaitedDates(-3, 0), facts_of(schedule, runs, since)) == days


@pytest.mark.parametrize(("unit", "after_the_skip"), [("", []), ("load", []), ("laod", [14])])
def test_a_missed_date_is_awaited_until_it_is_skipped(unit, after_the_skip):
    facts, dates = facts_of(DAILY), AwaitedDates(previous=True, unit=unit)
    facts.missed.add("2027-03-14")
    assert missing(dates, facts) == [14]
    facts.skipped.add("2027-03-14")
    assert missing(dates, facts) == after_the_skip


def test_each_missing_date_is_told_with_what_to_type():
    facts, wait = (
        facts_of(DAILY, "~09:failed 10:killed 11:running 12:warning"),
        Wait("x", "2027-03-15", AwaitedDates(-6)),
    )
    facts.missed.add("2027-03-13")
    verdict, now = judge(wait, facts), ms("2027-03-15")
    assert list(advice(wait, verdict, now, 31)) == [
        "x@2027-03-09 failed, and its run is no longer kept: `jobnet schedule run x --date 2027-03-09 --again`, "
        "or `jobnet skip x@2027-03-09`.",
        "x@2027-03-10 was killed: `jobnet rerun r2`.",
        "x@2027-03-11 is running: `jobnet why r3`.",
        "x@2027-03-13 was missed: `jobnet schedule run x --date 2027-03-13`, or `jobnet skip x@2027-03-13`.",
        "x@2027-03-14 has no run: `jobnet schedule run x --date 2027-03-14`, or `jobnet skip x@2027-03-14`.",
        "x@2027-03-15 is due at 2027-03-15 06:00 UTC.",
    ]
    assert still_waiting(wait, verdict, now).endswith("`jobnet why r3`. That leaves 3 later dates, up to 2027-03-15.")


@pytest.mark.parametrize(("runs", "owner"), [("", "x"), ("15:succeeded", "x@2027-03-15 (run r1)")])
def test_a_path_that_the_jobnet_lacks_is_told(runs, owner):
    wait = Wait("x", "2027-03-15", AwaitedDates(unit="laod"))
    [line] = advice(wait, judge(wait, facts_of(DAILY, runs)), 0, 3)
    assert line.startswith(f'{owner} has no unit "laod"')
