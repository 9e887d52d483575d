"""Imported schedules, judged by the times at which they fire."""

from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from jobnet.errors import InputError
from jobnet.files.problems import Problems
from jobnet.files.schedule_keys import ScheduleKeys, compile_rule
from jobnet.model.ticks import ticks
from tests.support.jp1 import job, net, unit

TOKYO = ZoneInfo("Asia/Tokyo")
WEEKEND = "cl=sa; cl=su;"


def scheduled(rules, calendar=""):
    return unit("group", "g", calendar, net(rules, job("a")))


def first_times(result):
    """From Friday, 15 January 2027, at noon."""
    rule = compile_rule(ScheduleKeys.model_validate(result.root["schedule"]), 1, None, Problems(""))
    found = islice(ticks(rule, int(datetime(2027, 1, 15, 12, tzinfo=TOKYO).timestamp() * 1000)), 3)
    return ", ".join(f"{datetime.fromtimestamp(tick[0] / 1000, TOKYO):%m-%d %H:%M}" for tick in found)


@pytest.mark.parametrize(
    ("rules", "calendar", "times"),
    [
        ("sd=en; st=02:30; cy=(1,d);", "", "01-16 02:30, 01-17 02:30, 01-18 02:30"),
        ("sd=1,2026/04/01; st=1,+02:30; cy=1,(1,d); sh=1,no;", WEEKEND, "01-16 02:30, 01-17 02:30, 01-18 02:30"),
        ("cy=(1,d); sh=ca;", WEEKEND + "op=2027/01/17; cl=2027/01/18;", "01-17 00:00, 01-19 00:00, 01-20 00:00"),
        ("sd=2026/12/29; cy=(1,w);", "", "01-19 00:00, 01-26 00:00, 02-02 00:00"),
        ("sd=1,mo; cy=1,(1,w); sd=2,we; cy=2,(1,w);", "", "01-18 00:00, 01-20 00:00, 01-25 00:00"),
        ("st=1,06:00; cy=1,(1,d); st=2,18:00; cy=2,(1,d);", "", "01-15 18:00, 01-16 06:00, 01-16 18:00"),
        ("sd=20; cy=(1,m); sh=be;", WEEKEND, "01-20 00:00, 02-19 00:00, 03-19 00:00"),
        ("sd=20; cy=(1,m); sh=af;", WEEKEND, "01-20 00:00, 02-22 00:00, 03-22 00:00"),
        ("sd=b; cy=(1,m);", "", "01-31 00:00, 02-28 00:00, 03-31 00:00"),
        ("sd=su:2; cy=(1,m);", "", "02-14 00:00, 03-14 00:00, 04-11 00:00"),
        ("sd=fr:b; cy=(1,m);", "", "01-29 00:00, 02-26 00:00, 03-26 00:00"),
        ("sd=2026/05/10; cy=(3,m);", "", "02-10 00:00, 05-10 00:00, 08-10 00:00"),
        ("sd=2026/04/01; cy=(1,y);", "", "04-01 00:00, 04-01 00:00, 04-01 00:00"),
        ("sd=1,2026/04/*06; st=1,25:30; cy=1,(1,m);", WEEKEND, "02-09 01:30, 03-09 01:30, 04-09 01:30"),
        ("sd=*06; cy=(1,m);", "op=mo;", "02-06 00:00, 03-06 00:00, 04-06 00:00"),
        ("sd=*b-1; cy=(1,m);", WEEKEND, "01-28 00:00, 02-25 00:00, 03-30 00:00"),
        ("sd=1,*1; cy=1,(1,m); sd=2,*b; cy=2,(1,m);", WEEKEND, "01-29 00:00, 02-01 00:00, 02-26 00:00"),
        ("st=1,06:00; cy=1,(1,d); st=2,18:30; cy=2,(1,d);", "", "01-15 18:30, 01-16 06:00, 01-16 18:30"),
        ("cy=(1,d); st=25:00;", "", "01-16 01:00, 01-17 01:00, 01-18 01:00"),
        ("cy=(1,d); st=25:00; sh=ca;", WEEKEND, "01-16 01:00, 01-19 01:00, 01-20 01:00"),
        (
            "sd=fr; cy=(1,w); st=25:00; sh=ca;",
            WEEKEND + "cl=2027/01/22; op=2027/01/23;",
            "01-16 01:00, 01-30 01:00, 02-06 01:00",
        ),
        ("cy=(1,d); st=01:00; sh=ca;", WEEKEND + "stt=08:00;", "01-16 01:00, 01-19 01:00, 01-20 01:00"),
        ("cy=(1,d); st=13:00; sh=ca;", WEEKEND + "stt=08:00;", "01-15 13:00, 01-18 13:00, 01-19 13:00"),
        ("cy=(1,d); st=+01:00;", "stt=08:00;", "01-16 09:00, 01-17 09:00, 01-18 09:00"),
        ("cy=(1,d);", "stt=08:00;", "01-16 08:00, 01-17 08:00, 01-18 08:00"),
    ],
)
def test_rules_that_come_over(imported, rules, calendar, times):
    result = imported(scheduled(rules, calendar))
    assert result.kinds == []
    assert first_times(result) == times


@pytest.mark.parametrize("rules", ["sd=0,ud;", "sd=1,en;", ""])
def test_a_jobnet_that_starts_only_when_registered_has_no_schedule(imported, rules):
    result = imported(scheduled(rules, WEEKEND))
    assert result.kinds == []
    assert "schedule" not in result.root


@pytest.mark.parametrize(
    ("rules", "calendar", "why"),
    [
        ("sd=2026/04/10; st=10:00;", "", "runs once"),
        ("sd=2027/04/01; cy=(1,d);", "", "first day"),
        ("sd=2026/04/01; cy=(2,d);", "", "exactly the days"),
        ("sd=en; cy=(1,w);", "", "exactly the days"),
        ("sd=31; cy=(1,m);", "", "exactly the days"),
        ("sd=@1; cy=(1,m);", WEEKEND, "exactly the days"),
        ("sd=15; cy=(1,m); st=25:00;", "", "Hours past 23"),
        ("sd=mo; cy=(1,w); st=25:00; sh=af;", WEEKEND, "Hours past 23"),
        ("cy=(1,d); st=25:00;", "stt=08:00;", "under a group's `stt`"),
        ("cy=(1,d); cftd=be,1,10;", "", "`cftd=be,1,10`"),
        ("sd=1,*1; cy=1,(1,m); sd=2,15; cy=2,(1,m);", WEEKEND, "no other kind of day"),
        ("sd=1,mo; cy=1,(1,w); sd=2,15; cy=2,(1,m);", "", "one cron line"),
        ("cy=1,(1,d); sh=1,ca; cy=2,(1,d); st=2,01:00; sh=2,no;", WEEKEND, "differently"),
        ("cy=(1,d); sh=ca;", "", "needs a calendar"),
        ("cy=(1,d);", WEEKEND, "no `sh`"),
        ("sd=20; cy=(1,m); sh=af;", WEEKEND + "cl=2027/05/03;", "3 in a row"),
        ("sd=su; cy=(1,w); sh=ca;", WEEKEND, "never fire"),
    ],
)
def test_a_rule_that_we_would_only_approximate_is_left_out_and_marked(imported, rules, calendar, why):
    result = imported(scheduled(rules, calendar))
    assert why in result.root["unsupported"]
    assert "schedule" not in result.root


@pytest.mark.parametrize("keys", ["stt=24:00;", "sdd=26;", "gty=p;", "cl=12/31;", "op=mo; cl=mo;"])
def test_a_groups_setting_that_we_lack_marks_the_jobnets_below_it(imported, keys):
    result = imported(unit("top", "g", keys, scheduled("cy=(1,d); sh=no;")))
    assert "In its group `/top`" in result.root["unsupported"]


def test_calendars_on_two_levels_are_not_combined(imported):
    assert "Several groups" in imported(unit("top", "g", "cl=mo;", scheduled("cy=(1,d); sh=ca;", WEEKEND))).messages


def test_the_time_zone_is_never_guessed(imported):
    assert "--timezone" in imported(scheduled("cy=(1,d);"), timezone=None).root["unsupported"]
    with pytest.raises(InputError, match='Did you mean "Asia/Tokyo"'):
        imported(scheduled(""), timezone="Asia/Tokio")
