"""Cron lines that do not mean what they seem to, and each country's own week."""

from datetime import date
from itertools import islice

import pytest

from jobnet.errors import InputError
from jobnet.model import business_days
from jobnet.model.schedule import Calendar, Rule
from jobnet.model.ticks import fires_once_a_day, ticks
from tests.support.rules import jobnet, ms


def cron(line):
    return jobnet(f"cron: '{line}', timezone: UTC")


def monthly(number, calendar):
    return jobnet(f"business_day: {number}, at: 9:00, timezone: UTC, calendar: {{{calendar}}}")


def first_date(rule, since):
    return str(next(ticks(rule, ms(since))).date)


@pytest.mark.parametrize(
    "line",
    [
        "*/90 * * * *",
        "*/90 * * * * *",
        "0 */36 * * *",
        "0 0 */45 * *",
        "0 0 1 */18 *",
        "0 0 * * */14",
        "30/45 * * * *",
        "5,10-20/30 * * * *",
        "0 0 L/2 * *",
    ],
)
def test_a_step_that_is_never_taken_is_refused(line):
    with pytest.raises(InputError, match="a step stays within its range"):
        cron(line)


@pytest.mark.parametrize(
    ("line", "says"),
    [("*/45 * * * *", "last gap is shorter"), ("0 0 */2 * *", "each month"), ("0 9 1-7 * mon", "mon#1")],
)
def test_a_line_that_is_easily_misread_gets_a_warning(line, says):
    [warning] = cron(line).warnings
    assert says in warning


@pytest.mark.parametrize("line", ["*/60 * * * *", "0 */24 * * *", "*/15 9-17/2 * jan-jul/2 1-5", "0 0 L */3 *"])
def test_a_step_that_means_what_it_says_passes(line):
    assert not cron(line).warnings


def test_a_stored_line_keeps_its_meaning():
    found = islice(ticks(Rule("UTC", "*/90 * * * *"), ms("2027-01-01")), 2)
    assert [tick.at for tick in found] == [ms("2027-01-01T01:00"), ms("2027-01-01T02:00")]


def test_a_rule_with_one_time_of_day_fires_once_a_day():
    rules = [cron("30 2 * * 1-5"), monthly(1, ""), cron("0,30 2 * * *"), cron("* 30 2 * * *")]
    assert [fires_once_a_day(found.rule) for found in rules] == [True, True, False, False]


@pytest.mark.parametrize(
    ("number", "calendar", "expected"),
    [
        (-1, "holidays: CN", "2027-01-31"),
        (-1, "holidays: CN, closed: [weekend, 12-31]", "2027-01-31"),
        (-1, "holidays: CN, closed: [sat, sun]", "2027-01-29"),
        (1, "holidays: SA", "2027-01-03"),
        (2, "closed: weekend", "2027-01-04"),
    ],
)
def test_business_days_follow_the_countrys_weekend_and_working_days(number, calendar, expected):
    assert first_date(monthly(number, calendar).rule, "2027-01-01") == expected


def test_a_stored_calendar_keeps_saturday_and_sunday():
    stored = Rule("UTC", business_day=-1, calendar=Calendar("CN", ("Saturday", "Sunday")))
    assert first_date(stored, "2027-01-01") == "2027-01-29"


@pytest.mark.parametrize(
    ("calendar", "says"),
    [("holidays: GB", "GB-ENG"), ("holidays: SA, closed: [sat, sun]", "write weekend")],
)
def test_a_calendar_that_misses_the_countrys_days_off_gets_a_warning(calendar, says):
    [warning] = monthly(1, calendar).warnings
    assert says in warning


@pytest.mark.parametrize("code", ["JP", "US", "GB-ENG", "NYSE"])
def test_a_complete_calendar_gets_no_warning(code):
    assert not monthly(1, f"holidays: {code}").warnings


def test_the_end_of_the_holidays_data_is_told_in_time(monkeypatch):
    year = date.today().year
    monkeypatch.setattr(business_days.public_holidays("LK"), "end_year", year)

    [warning] = monthly(1, "holidays: LK").warnings
    assert f"only to the end of {year}" in warning
    assert business_days.end_of_holidays("LK", date(year, 12, 1)) in warning
    assert business_days.end_of_holidays("LK", date(year, 6, 1)) is None
