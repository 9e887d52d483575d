"""Finding holds and skips that were asked for ahead of time, for a unit that a later deploy has removed."""

from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.dates import DateStore
from jobnet.broker.stores.schedules import ScheduleStore
from jobnet.model.orders_ahead import find_stranded
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.found_problems import replace_problems
from jobnet_manager.service.duties.pacing import every


@every(30_000)
def check_orders_ahead(context: Context, now: int) -> Commit:
    schedules = ScheduleStore(context.broker)
    waiting = DateStore(context.broker).orders_ahead(schedules.names())
    with_paths = [name for name, dates in waiting.items() if any(one.paths for own in dates.values() for one in own)]
    found = {
        f"{current.plan.name}@{date}": warnings[0]
        for current in schedules.each_current(with_paths, damage={})
        for date, orders in waiting[current.plan.name].items()
        if (warnings := find_stranded(orders, current.plan))
    }
    return replace_problems(context.broker, "stranded_change", found)
