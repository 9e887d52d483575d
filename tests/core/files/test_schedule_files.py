"""Schedules, calendars and channels as people write them."""

import subprocess
import sys

import pytest

from jobnet.errors import InputError
from jobnet.files.manager_file import ManagerFile
from jobnet.files.validation import load
from tests.support.endpoints import SECRET
from tests.support.rules import jobnet

DAILY = "cron: 0 6 * * *, timezone: UTC"


@pytest.mark.parametrize(
    ("schedule", "said"),
    [
        ("cron: 61 2 * * *, timezone: UTC", "not a cron line (bad minute). Write minute, hour"),
        ("cron: 0 2 * *, timezone: UTC", "wrong number of fields"),
        ("cron: 0 0 30 2 *, timezone: UTC", "bad day-of-month"),
        (f"cron: '{'1,' * 600}1 * * * *', timezone: UTC", "over the limit"),
        ("cron: 0 6 * * *", "`timezone` is missing"),
        ("cron: 0 6 * * *, timezone: Asia/Tokio", 'Did you mean "Asia/Tokyo"?'),
        ("cron: 0 6 * * *, timezone: localtime", "not a known time zone"),
        ("cron: 0 6 * * *, timezone: JST", "Use a name like Asia/Tokyo"),
        ("timezone: UTC", "one of `cron` and `business_day`"),
        (f"{DAILY}, at: 9:00", "goes with `business_day`"),
        ("business_day: 1, timezone: UTC", "needs a time"),
        ("business_day: 0, at: 9:00, timezone: UTC", "from 1 to 31"),
        ("business_day: 1, at: 48:00, timezone: UTC", "00:00 to 47:59"),
        (f"{DAILY}, calendar: {{holidays: XX}}", "not a known country or market"),
        (f"{DAILY}, calendar: {{holidays: US-ZZ}}", 'US has no part "ZZ". It has AK, '),
        (f"{DAILY}, calendar: {{holiday: JP}}", 'Did you mean "holidays"?'),
        (f"{DAILY}, calendar: {{closed: [2027-02-30]}}", "is not a day"),
        (f"{DAILY}, calendar: {{closed: [1/2]}}", "is not a day"),
        (f"{DAILY}, calendar: {{open: sat}}", "takes dates"),
        (f"{DAILY}, calendar: {{closed: 2027-01-04, open: 2027-01-04}}", "under both"),
        (f"{DAILY}, calendar: days.yaml", "No file can be read here"),
        (f"{DAILY}, catch_up: some", "`catch_up` must be"),
        ("cron: 0 6 * * sun, timezone: UTC, calendar: {closed: sun}", "never fires"),
        ("business_day: 24, at: 9:00, timezone: UTC", "never fires"),
        (f"{DAILY}, on_closed_day: after, calendar: {{closed: [mon, tue, wed, thu, fri, sat, sun]}}", "never fires"),
    ],
    ids=lambda value: value[:60],
)
def test_a_bad_schedule_is_refused_with_its_line_and_a_fix(schedule, said):
    with pytest.raises(InputError, match=r"^nightly\.yaml:2: ") as refusal:
        jobnet(schedule)
    assert said in str(refusal.value)


@pytest.mark.parametrize(
    ("rule", "closed", "said"),
    [
        ("business_day: 1, at: 9:00, timezone: UTC", "2027-01-04", "Saturdays and Sundays count as business days"),
        (f"{DAILY}, on_closed_day: before", "", "`on_closed_day` moves nothing"),
    ],
)
def test_a_weekend_left_open_by_oversight_is_warned_of(rule, closed, said):
    [warning] = jobnet(f"{rule}, calendar: {{closed: [{closed}]}}").warnings
    assert said in warning
    assert jobnet(f"{rule}, calendar: {{closed: [sat, sun, {closed}]}}").warnings == []


def test_a_schedule_queues_its_runs_unless_told_otherwise():
    assert jobnet(DAILY).plan.overlap == "queue"
    assert jobnet(DAILY, "overlap: allow").plan.overlap == "allow"


def test_a_calendar_file_gives_the_same_rule_as_its_keys(tmp_path):
    (tmp_path / "days.yaml").write_bytes("\ufeffholidays: NYSE\r\nclosed: [sun, sat]\r\n".encode())
    inline = jobnet(f"{DAILY}, calendar: {{holidays: NYSE, closed: [sat, sun]}}").rule
    assert jobnet(f"{DAILY}, calendar: days.yaml", folder=tmp_path).rule == inline


def test_a_bad_or_absent_calendar_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nightly\.yaml:2: `calendar`: Cannot read .*days\.yaml"):
        jobnet(f"{DAILY}, calendar: days.yaml", folder=tmp_path)
    (tmp_path / "days.yaml").write_text("holidays: JP\nclosed: [caturday]\n")
    with pytest.raises(InputError, match=r'days\.yaml:2: `closed`: "caturday" is not a day'):
        jobnet(f"{DAILY}, calendar: days.yaml", folder=tmp_path)


def test_a_file_without_a_schedule_loads_none_of_their_libraries():
    code = (
        "import sys, jobnet_manager.ui.cli, jobnet.files.compiler as c;"
        "c.parse_jobnet(b'jobs: {a: {command: x}}', 'a.yaml');"
        "print(*{'cronsim', 'holidays', 'apprise', 'rq'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("channels: {ops: 'nosuch://SECRET'}", "`ops` is not a URL that apprise accepts"),
        ("channels: {ops: 'slack://SECRET'}", "`ops` is not a URL that apprise accepts"),
        ("channels: {ops: 'json://a:SECRET@[::1/x'}", "`ops` is not a URL that apprise accepts"),
        ("channels: {ops: ['json://localhost/SECRET']}", "`ops` must be text"),
        ("channels: json://localhost/SECRET", "`channels` must be `key: value` pairs"),
        ("channels: {'json://localhost/SECRET'}", "needs a channel's name"),
        ("notify: {channel: 'json://localhost/SECRET'}", "needs a channel's name"),
        ("{channels: {ops: 'json://localhost/SECRET'}, notify: {channel: opps}}", 'Did you mean "ops"?'),
    ],
)
def test_a_mistake_in_the_channels_is_named_and_shows_no_url(tmp_path, caplog, text, said):
    (path := tmp_path / "manager.yaml").write_text(text.replace("SECRET", SECRET))
    with pytest.raises(InputError, match=r"manager\.yaml:1: ") as refusal:
        load(ManagerFile, path)
    assert said in str(refusal.value)
    assert SECRET not in str(refusal.value) + caplog.text


def test_an_empty_calendar_file_is_refused(tmp_path):
    (tmp_path / "days.yaml").write_text("holidays:\n")
    with pytest.raises(InputError, match=r"days.yaml. is empty"):
        jobnet(f"{DAILY}, calendar: days.yaml", folder=tmp_path)


def test_blocked_work_is_told_by_default_and_health_by_the_manager():
    assert "blocked" in jobnet(DAILY, "notify: {channel: ops}").plan.notify[0].on
    [entry] = ManagerFile.model_validate({"channels": {"ops": "json://hooks"}, "notify": {"channel": "ops"}}).notify
    assert {"blocked", "health"} <= set(entry.on)
