"""The list of schedules."""

import datetime
from zoneinfo import ZoneInfo

from jobnet.client import Client
from jobnet.client.schedule_status import ScheduleStatus
from jobnet_manager.ui.web.views import Shown, paged


def schedules(client: Client, name: str, page: int) -> Shown:
    stored, wanted = client.operations.schedules, name.strip().casefold()
    names = stored.names()
    shown = paged((own for own in names if wanted in own.casefold()), page)
    return "schedules.html", {
        "page": shown,
        "schedules": stored.all(names=shown.rows),
        "count": len(names),
        "name": name,
        "today_of": today_of,
    }


def today_of(schedule: ScheduleStatus) -> datetime.date:
    """In its rule's zone, or else in this machine's."""
    return datetime.datetime.now(None if schedule.on_demand else ZoneInfo(schedule.timezone)).date()
