import datetime
from zoneinfo import ZoneInfo

import pytest

from jobnet.model.schedule import Rule, Schedule
from jobnet_manager.tools.planning.choosing import usual_date

ZONE = "Asia/Tokyo"


@pytest.mark.parametrize(
    ("crons", "hour", "day", "word"),
    [
        (["0 22 * * *", "0 6 * * *"], 2, 9, "last night"),
        (["0 22 * * *", "*/10 * * * *"], 8, 9, "last night"),
        (["0 22 * * *", "0 6 * * *"], 15, 10, "today"),
        (["0 1 * * *"], 2, 10, "today"),
        (["0 1 * * *", "0 2 * * *", "0 18 * * *"], 22, 11, "tonight"),
        (["0 22 1 * *"], 2, 10, "today"),
    ],
)
def test_the_default_date_is_that_of_most_of_the_nights_work(crons, hour, day, word):
    schedules = [Schedule(cron, Rule(ZONE, cron), "me", 0, 0) for cron in crons]
    now = int(datetime.datetime(2027, 3, 10, hour, tzinfo=ZoneInfo(ZONE)).timestamp() * 1000)
    assert usual_date(schedules, [], now) == (datetime.date(2027, 3, day), word)
