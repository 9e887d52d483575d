"""Finding the schedules whose holidays are about to run out.

That depends on the `holidays` package beside the leading manager, so only it can tell.
"""

from datetime import UTC, date, datetime, timedelta

from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.schedules import ScheduleStore
from jobnet.model.business_days import end_of_holidays
from jobnet.model.schedule import Calendar
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.found_problems import replace_problems
from jobnet_manager.service.duties.pacing import every

_AHEAD = timedelta(days=60)


@every(30_000)
def check_calendars(context: Context, now: int) -> Commit:
    schedules, today = ScheduleStore(context.broker), datetime.fromtimestamp(now / 1000, UTC).date()
    found = {
        name: f"Schedule {name} may fire on a holiday. {ending}"
        for name, (schedule, _, _) in schedules.read(schedules.names(), damage={}).items()
        if schedule.rule and not schedule.paused_by and (ending := _ending(schedule.rule.calendar, today))
    }
    return replace_problems(context.broker, "calendar_ends", found)


def _ending(calendar: Calendar, today: date) -> str | None:
    """Dates of the coming year under `closed` show that someone has seen to it."""
    if not calendar.holidays or any(day.startswith(f"{(today + _AHEAD).year}-") for day in calendar.closed):
        return None
    try:
        return end_of_holidays(calendar.holidays, today, _AHEAD.days)
    except ValueError:  # This manager does not know the country, and the ticker says so.
        return None
