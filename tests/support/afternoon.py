"""A zone in which it is early afternoon, so that tonight's ticks are hours away and no midnight falls in a test."""

import datetime
from zoneinfo import ZoneInfo

from jobnet.client.schedules import Schedules

ZONE = ZoneInfo(f"Etc/GMT{(datetime.datetime.now(datetime.UTC).hour - 14 + 12) % 24 - 12:+}")
TODAY, DAY = datetime.datetime.now(ZONE).date(), datetime.timedelta(1)


def add_schedule(cluster, name, cron, jobs, **root):
    """With no `cron`, it starts only on demand."""
    schedule = {"schedule": {"cron": cron, "timezone": ZONE.key}} if cron else {}
    Schedules(cluster.client).add(cluster.write({"name": name, "jobs": jobs, **schedule, **root}), project="p")
