import pytest

from jobnet.model.times import format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("1.5s", 1.5), ("5m", 300), ("2h", 7200), ("1h30m", 5400), ("1h 30m", 5400), ("7d", 604_800)],
)
def test_durations_have_units(text, seconds):
    assert parse_duration(text) == seconds * 1000


@pytest.mark.parametrize("text", ["30", "1.5", "0"])
def test_a_bare_number_asks_for_a_unit(text):
    with pytest.raises(ValueError, match=f"needs a unit: write {text}s, {text}m"):
        parse_duration(text)


@pytest.mark.parametrize("text", ["", "s", "-5s", "1h30", "5ms", "5M", "1w", "1:30", "1,5s", "1e3s", "５s", "3651d"])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match=r"not a duration|too long"):
        parse_duration(text)


@pytest.mark.parametrize(
    ("ms", "text"),
    [(0, "0s"), (1540, "1.5s"), (59_990, "1m"), (61_000, "1m1s"), (3_605_000, "1h"), (90_061_000, "1d1h")],
)
def test_a_duration_is_shown_in_its_two_largest_units(ms, text):
    assert format_duration(ms) == text
