import pytest

from jobnet.model.forecast import DAY_MS, HOUR_MS, Sample, forecast

NOW = 1000 * DAY_MS
LIMIT = 1000


def outlook(days, start, daily, *, night=0, keep_days=35, history_days=35, limit=LIMIT):
    """The broker grew from `start`, and each night took `night` more for four hours."""
    samples = [
        Sample(
            NOW - hour * HOUR_MS,
            round(start + daily * (days - hour / 24)) + night * (hour % 24 < 4),
            0,
            keep_days * DAY_MS,
        )
        for hour in range(days * 24)
    ]
    return forecast(samples, limit, history_days * DAY_MS, NOW)


def test_steady_growth_gives_the_days_that_are_left():
    assert outlook(10, 300, 20) == (pytest.approx(25, abs=0.2), "At this rate it will be full in about 25 days.")


def test_the_nightly_rise_is_no_growth_but_takes_room():
    assert outlook(3, 300, 0, night=400).days is None
    assert outlook(10, 300, 20, night=400).days == pytest.approx(5, abs=0.2)


def test_growth_that_ends_when_runs_begin_to_expire_fills_nothing():
    days, words = outlook(10, 600, 20, keep_days=15, history_days=10)
    assert days is None and "level off below its limit in about 5 days" in words
    assert outlook(10, 600, 20, keep_days=35, history_days=10).days == pytest.approx(10, abs=0.2)


def test_it_says_when_it_cannot_know():
    assert outlook(2, 300, 200) == (
        None,
        "When it will be full is not known until a manager has watched it for 3 whole days.",
    )
    assert outlook(10, 300, 20, limit=0).days is None


def test_samples_from_a_clock_that_was_wrong_are_left_out():
    ahead = [Sample(NOW + hour * HOUR_MS, 1000 - hour, 0, DAY_MS) for hour in range(200, 0, -1)]
    assert "not known" in forecast(ahead, LIMIT, 0, NOW).outlook
