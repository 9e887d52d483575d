"""What the parts of one term share."""

from jobnet.broker.manager.leader import Leader
from jobnet.broker.stores.memory import Memory
from jobnet.broker.stores.runs import RunStore
from jobnet.broker.transport.connection import Broker
from jobnet_manager.engine import Engine
from jobnet_manager.service.lease import Lease
from jobnet_manager.service.notices.notifier import Notifier
from jobnet_manager.service.options import Options


class Context:
    def __init__(self, broker: Broker, leader: Leader, options: Options, now: int) -> None:
        self.broker, self.leader, self.options = broker, leader, options
        self.runs, self.lease, self.notifier = RunStore(broker), Lease(leader, now), Notifier(options)
        self.engine = Engine(options.config.resources, options.known_hosts)
        self.engine.set_time(now)
        _, stored = self.runs.manager()
        self.local_host = options.local_host or (stored.local_host if stored else options.machine)
        """Where jobs that name no host go."""
        self.memory = Memory(0, 0)
        """The broker's, as of the last second."""
        self.hosts: set[str] = set()
        """Those whose outboxes are read."""
