"""The error for a name that is no schedule's."""

from jobnet.broker.stores.schedules import ScheduleStore
from jobnet.errors import NotFound
from jobnet.text import quoted, suggestion


def no_such_schedule(name: str, schedules: ScheduleStore) -> NotFound:
    fix = suggestion(name, schedules.names()) or " `jobnet schedule list` shows those that there are."
    return NotFound(f"There is no schedule {quoted(name)}.{fix}")
