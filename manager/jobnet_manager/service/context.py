"""What the parts of one term share."""

from jobnet.broker.manager.leader import Leader
from jobnet.broker.stores.memory import read_memory
from jobnet.broker.stores.pauses import read_pauses
from jobnet.broker.stores.runs import RunStore
from jobnet.broker.transport.connection import Broker
from jobnet.model.breaks import Breaks
from jobnet_manager.engine import Engine
from jobnet_manager.service.clock import Clock
from jobnet_manager.service.lease import Lease
from jobnet_manager.service.notices.notifier import Notifier
from jobnet_manager.service.options import Options
from jobnet_manager.service.verdicts import Verdicts

_ROOMY_UP_TO = 0.9
_LEAST_BYTES_UNDER_WAY = 256 * 1024


class Context:
    def __init__(self, broker: Broker, leader: Leader, options: Options, clock: Clock) -> None:
        self.broker, self.leader, self.options, self.clock = broker, leader, options, clock
        self.runs, self.lease, self.notifier = RunStore(broker), Lease(leader, clock), Notifier(options)
        _, stored = self.runs.manager()
        self.local_host = options.local_host or (stored.local_host if stored else options.machine)
        """Where jobs that name no host go."""
        self.hosts: set[str] = set()
        """Those whose outboxes are read."""
        self.problems: dict[str, str] = {}
        """What only this manager can see that needs a person, by the id of its `Problem`."""
        self.breaks = Breaks()
        self.is_settling = False
        """Just after a break, while hosts look for lost writes, the manager acts as in a pause."""
        self.confinements = options.config.confinements()
        self.new_engine()

    def new_engine(self) -> None:
        """Begin with no run in memory."""
        options, config = self.options, self.options.config
        self.engine = Engine(
            config.resources, options.known_hosts, config.groups, options.host_timeout_ms, self.confinements
        )
        self.engine.set_time(self.clock.now())
        self.verdicts = Verdicts(self.broker, self.engine)
        self.read_pauses()
        self.read_memory()

    def read_pauses(self) -> None:
        self.pauses = read_pauses(self.broker)
        if self.is_settling and self.pauses.since is None:
            self.pauses = self.pauses.begun(self.clock.now(), "")
        self.engine.set_pauses(self.pauses)

    def read_memory(self) -> None:
        """One host's unfinished attempts may take half of the broker's room, so that they crowd out no other's."""
        self.memory = used, limit = read_memory(self.broker)
        share = max(_LEAST_BYTES_UNDER_WAY, int(limit * _ROOMY_UP_TO - used) // 2)
        self.engine.limit_bytes_under_way(share if limit else None)
