"""When rules fire."""

from datetime import date, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import holidays
import pytest
from cronsim import CronSim
from hypothesis import given, settings
from hypothesis import strategies as st

from jobnet.model.schedule import WEEKDAYS, Calendar, Rule
from jobnet.model.ticks import ticks
from tests.support.rules import jobnet, ms

NEW_YORK = "timezone: America/New_York"
JAPAN = "timezone: Asia/Tokyo, calendar: {holidays: JP, closed: [sat, sun, 12-31]}"


def first(schedule, after, count):
    """Each as `local time -> business date`."""
    rule = jobnet(schedule).rule
    zone = ZoneInfo(rule.timezone)
    found = ticks(rule, int(datetime.fromisoformat(after).replace(tzinfo=zone).timestamp()) * 1000)
    return [f"{datetime.fromtimestamp(t.at // 1000, zone):%m-%d %H:%M%z} {t.date:%m-%d}" for t in islice(found, count)]


def test_a_time_that_daylight_saving_removes_fires_once_right_after_the_gap():
    assert first(f"cron: 30 2 * * *, {NEW_YORK}", "2027-03-13", 3) == [
        "03-13 02:30-0500 03-13",
        "03-14 03:00-0400 03-14",
        "03-15 02:30-0400 03-15",
    ]


def test_a_time_that_daylight_saving_repeats_fires_only_the_first_time():
    rule = f"cron: 30 1 * * *, {NEW_YORK}"
    assert first(rule, "2027-11-07", 2) == ["11-07 01:30-0400 11-07", "11-08 01:30-0500 11-08"]
    assert next(ticks(jobnet(rule).rule, ms("2027-11-07T01:10-05:00"))).date == date(2027, 11, 8)


def test_times_that_the_gap_moves_to_one_instant_fire_once():
    assert first(f"cron: '0,30 2,3 * * *', {NEW_YORK}", "2027-03-14", 3) == [
        "03-14 03:00-0400 03-14",
        "03-14 03:30-0400 03-14",
        "03-15 02:00-0400 03-15",
    ]


@pytest.mark.parametrize("day", ["2027-03-13", "2027-11-06"])
@pytest.mark.parametrize(("cron", "minutes"), [("*/5 * * * *", 5), ("7 * * * *", 60), ("0-59/20 0-23 * * *", 20)])
def test_interval_rules_keep_their_spacing_through_a_change_of_the_clocks(day, cron, minutes):
    found = islice(ticks(jobnet(f"cron: '{cron}', {NEW_YORK}").rule, ms(day)), 3 * 1440 // minutes)
    assert {later.at - tick.at for tick, later in pairwise(found)} == {minutes * 60_000}


def test_business_days_count_from_either_end_of_the_month():
    assert first(f"business_day: 3, at: '9:00', {JAPAN}", "2027-04-15", 1) == ["05-10 09:00+0900 05-10"]
    assert first(f"business_day: -1, at: 18:00, {JAPAN}", "2027-10-01", 3) == [
        "10-29 18:00+0900 10-29",
        "11-30 18:00+0900 11-30",
        "12-30 18:00+0900 12-30",
    ]


def test_business_days_leave_out_the_weekend_unless_closed_says_otherwise():
    rule = "business_day: 1, at: 9:00, timezone: UTC"
    assert first(rule, "2027-05-01", 1) == ["05-03 09:00+0000 05-03"]
    assert first(f"{rule}, calendar: {{closed: []}}", "2027-05-01", 1) == ["05-01 09:00+0000 05-01"]


def test_hours_past_24_fall_on_the_next_day_and_keep_the_date():
    assert first(f"business_day: -1, at: 25:30, {JAPAN}", "2027-05-01T01:00", 1) == ["05-01 01:30+0900 04-30"]
    assert first(
        f"business_day: 10, at: 26:30, {NEW_YORK}, calendar: {{closed: [sun, 03-01, 03-02]}}", "2027-03-01", 1
    ) == ["03-14 03:00-0400 03-13"]


@pytest.mark.parametrize(
    ("shift", "expected"),
    [("skip", "06-03 06:00+0900 06-03"), ("before", "04-30 06:00+0900 05-03"), ("after", "05-06 06:00+0900 05-03")],
)
def test_a_tick_on_a_closed_day_is_skipped_or_moved_and_keeps_its_date(shift, expected):
    assert first(f"cron: 0 6 3 * *, on_closed_day: {shift}, {JAPAN}", "2027-04-20", 1) == [expected]


def test_a_moved_tick_says_why():
    rule = jobnet(f"cron: 0 6 3 * *, on_closed_day: after, {JAPAN}").rule
    assert next(ticks(rule, ms("2027-05-04"))).moved == "2027-05-03 is Constitution Day"


def test_ticks_moved_onto_a_day_with_its_own_fire_once_for_that_day():
    assert first(f"cron: 0 6 * * *, on_closed_day: after, {JAPAN}", "2027-06-04", 3) == [
        "06-04 06:00+0900 06-04",
        "06-07 06:00+0900 06-07",
        "06-08 06:00+0900 06-08",
    ]


def test_an_open_date_beats_a_holiday_and_a_weekend():
    calendar = "calendar: {holidays: jp, closed: [Sat, SUNDAY], open: [2027-05-01, 2027/5/3]}"
    found = first(f"cron: 0 6 * * *, timezone: Asia/Tokyo, {calendar}", "2027-05-01", 3)
    assert [tick[:5] for tick in found] == ["05-01", "05-03", "05-06"]


ZONES = ["UTC", "Asia/Tokyo", "America/New_York", "Europe/Dublin", "America/Santiago", "America/Havana"]
ODD_ZONES = ["Australia/Lord_Howe", "America/Nuuk", "Africa/Casablanca", "Pacific/Chatham", "Antarctica/Troll"]
crons = st.tuples(
    st.sampled_from(["0", "30", "15,45", "*/20"]),
    st.sampled_from(["0", "1", "2", "23", "0-3", "*/6", "*"]),
    st.sampled_from(["*", "*", "1", "L", "28-31"]),
    st.sampled_from(["*", "*", "3,4,9-11"]),
    st.sampled_from(["*", "*", "sun", "mon-fri", "6#2"]),
).map(" ".join)
calendars = st.builds(
    Calendar,
    st.sampled_from(["", "JP", "US", "GB"]),
    st.sets(st.sampled_from([*WEEKDAYS[3:], "12-31", "2027-03-15"])).map(lambda days: tuple(sorted(days))),
)
shared = {"timezone": st.sampled_from(ZONES + ODD_ZONES), "calendar": calendars}
rules = st.one_of(
    st.builds(Rule, **shared, cron=crons, on_closed_day=st.sampled_from(["skip", "before", "after"])),
    st.builds(Rule, **shared, business_day=st.sampled_from([1, 3, 10, -1, -2]), at_minute=st.integers(0, 48 * 60 - 1)),
)
near_changes = ["2027-03-12", "2027-03-26", "2027-04-02", "2027-09-03", "2027-10-01", "2027-10-29", "2027-11-05"]
starts = st.builds(lambda day, later: ms(day) + later, st.sampled_from(near_changes), st.integers(0, 3 * 86_400_000))


@settings(max_examples=300)
@given(rules, starts)
def test_ticks_increase_strictly_and_never_fall_on_a_closed_day(rule, start):
    found, calendar = list(islice(ticks(rule, start), 40)), rule.calendar
    closed = holidays.country_holidays(calendar.holidays) if calendar.holidays else ()
    assert all(earlier < later for earlier, later in pairwise([start, *(tick.at for tick in found)]))
    for tick in found:
        # A second earlier, because a gap at the end of a day ends at the next one's midnight.
        second = tick.at // 1000 - ("the clocks skip 23" in (tick.moved or ""))
        day = datetime.fromtimestamp(second, ZoneInfo(rule.timezone)).date() - timedelta(rule.at_minute // 1440)
        assert day not in closed
        assert not {WEEKDAYS[day.weekday()], f"{day:%m-%d}", str(day)} & set(calendar.closed)
        assert tick.date == day or tick.moved


@given(rules, starts)
def test_a_search_from_any_tick_finds_the_same_next_one(rule, start):
    for tick, following in pairwise(islice(ticks(rule, start), 12)):
        assert next(ticks(rule, tick.at)) == next(ticks(rule, following.at - 1)) == following


@given(crons, st.sampled_from(ZONES[:3]), starts)
def test_without_a_calendar_the_ticks_are_those_of_cron(cron, zone, start):
    theirs = (
        int(time.timestamp()) * 1000 for time in CronSim(cron, datetime.fromtimestamp(start // 1000, ZoneInfo(zone)))
    )
    expected = [at for at in islice(theirs, 30) if at > start]
    assert [tick.at for tick in islice(ticks(Rule(zone, cron), start), len(expected))] == expected
