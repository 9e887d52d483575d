"""Rules with lists, and ticks by business date."""

from datetime import date
from itertools import takewhile

import msgspec
import pytest

from jobnet.model.schedule import Rule
from jobnet.model.ticks import clock_instant, dates_of, fires_once_a_day, previous_date, tick_on, ticks
from tests.support.rules import jobnet, ms


def rule(text, zone="UTC"):
    return jobnet(f"{text}, timezone: {zone}").rule


def test_fridays_batch_runs_on_saturday_with_fridays_date():
    every = rule("business_day: every, at: 25:30, calendar: {holidays: JP}")

    assert tick_on(every, date(2027, 1, 8)).at == ms("2027-01-09 01:30")
    assert [day.day for day in dates_of(every, date(2027, 1, 7), date(2027, 1, 12))] == [7, 8, 12]
    assert previous_date(every, date(2027, 1, 12)) == date(2027, 1, 8)
    assert previous_date(every, date.min) is None


def test_a_list_of_business_days_counts_from_both_ends():
    found = dates_of(rule("business_day: [-1, 1, 3], at: 9:00"), date(2027, 5, 1), date(2027, 5, 31))

    assert [day.day for day in found] == [3, 5, 31]


def test_cron_lines_that_meet_make_one_tick():
    found = ticks(rule("cron: ['0 6,18 * * *', 0 6 * * monday, 30 7 * * *]"), ms("2027-01-04"))

    assert [next(found).at for _ in range(3)] == [ms(f"2027-01-04 {at}") for at in ("06:00", "07:30", "18:00")]


@pytest.mark.parametrize("move", ["skip", "before", "after"])
@pytest.mark.parametrize(
    "when",
    [
        "cron: 30 2 * * *",
        "cron: '*/20 2 * * sun'",
        "cron: ['0 9 1,L * *', 0 9 * * sat, 0 8 * * sun, 0 9 * * fri]",
        "business_day: [1, -1], at: 47:59",
    ],
)
def test_asking_by_date_agrees_with_the_ticks(when, move):
    asked = rule(f"{when}, on_closed_day: {move}, calendar: {{holidays: US, closed: sat}}", "America/New_York")
    first, last = date(2027, 1, 1), date(2027, 12, 31)
    firsts = {}
    for tick in takewhile(lambda tick: tick.at < ms("2028-02-01"), ticks(asked, ms("2026-12-01"))):
        if first <= tick.date <= last:
            firsts.setdefault(tick.date, tick)

    assert firsts and {day: tick_on(asked, day) for day in dates_of(asked, first, last)} == firsts


@pytest.mark.parametrize(
    ("lines", "once"),
    [
        ("0 6 * * mon-fri, 0 9 * * sat", True),
        ("0 6 * * mon, 0 6 1 * *", True),
        ("0 6 * * mon, 0 9 29 2 *", False),
        ("0 6 * * mon, 0 6-7 * * sat", False),
    ],
)
def test_several_lines_fire_once_a_day_unless_two_times_can_share_a_day(lines, once):
    assert fires_once_a_day(rule(f"cron: [{lines}]")) == once


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("cron: '@daily'", "cron: [0 0 * * *]"),
        ("cron: 0 6 * March Monday-FRIDAY", "cron: 0 6 * mar mon-fri"),
        ("cron: [0 7 * * *, 0 6 * * *, 0 7 * * *]", "cron: [0 6 * * *, 0 7 * * *]"),
        ("business_day: [3], at: 9:00", "business_day: 3, at: '09:00'"),
        ("business_day: [3, -1], at: 9:00", "business_day: [-1, 3, 3], at: 9:00"),
    ],
)
def test_equal_rules_are_stored_alike(one, other):
    stored = msgspec.json.encode(rule(one))

    assert stored == msgspec.json.encode(rule(other))
    assert msgspec.json.decode(stored, type=Rule) == rule(other)


@pytest.mark.parametrize(
    ("day", "minute", "instant"),
    [
        (date(2027, 3, 13), 30 * 60, "2027-03-14 06:00-04:00"),
        (date(2027, 3, 14), 150, "2027-03-14 03:00-04:00"),
        (date(2027, 11, 7), 90, "2027-11-07 01:30-04:00"),
    ],
)
def test_a_clock_time_follows_the_wall_clock(day, minute, instant):
    assert clock_instant("America/New_York", day, minute) == ms(instant)
