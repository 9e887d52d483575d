"""Finding the schedules whose files cannot be seen."""

from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.schedules import ScheduleStore
from jobnet.broker.stores.watches import WatchStore
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.found_problems import replace_problems
from jobnet_manager.service.duties.pacing import every


@every(2000)
def check_watches(context: Context, now: int) -> Commit:
    store = WatchStore(context.broker)
    troubles = {name: state.trouble for name, state in store.states(store.all(), now).items() if state.trouble}
    found = {
        name: f"Schedule {name} may not see its files. {troubles[name]}"
        for name, (schedule, _, _) in ScheduleStore(context.broker).read(list(troubles), damage={}).items()
        if schedule.paused_by is None
    }
    return replace_problems(context.broker, "watch", found)
