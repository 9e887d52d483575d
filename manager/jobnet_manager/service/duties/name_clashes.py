"""Finding the host groups under whose names an agent has served."""

from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.hosts import HostStore
from jobnet.model.host_groups import name_clash
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.found_problems import replace_problems
from jobnet_manager.service.duties.pacing import every


@every(5000)
def check_group_names(context: Context, now: int) -> Commit:
    hosts = HostStore(context.broker).describe_each(list(context.options.config.groups))
    return replace_problems(context.broker, "name_clash", {own.host: name_clash(own.host) for own in hosts})
