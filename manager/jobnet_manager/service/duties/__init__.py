"""What the leader does once a second, besides running jobnets. Each duty is a function in a file of its own."""

from collections.abc import Callable

from jobnet.broker.manager.commit import Commit
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.expiry import expire_runs
from jobnet_manager.service.duties.offline_hosts import tell_of_offline_hosts
from jobnet_manager.service.duties.silent_hosts import give_up_on_silent_hosts

Duty = Callable[[Context, int], Commit]
"""Given the time, returns one commit's worth of writes. If there are any, the duties come round again at once."""

DUTIES: list[Duty] = [tell_of_offline_hosts, give_up_on_silent_hosts, expire_runs]
