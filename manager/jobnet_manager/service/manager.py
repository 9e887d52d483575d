"""A manager's life: standing by, leading for a term, and waiting out the broker."""

import os
import time
from contextlib import suppress

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import Leader, NotLeading
from jobnet.broker.manager.migrations import migrate
from jobnet.broker.preflight import require_durability, require_password, stored_format
from jobnet.broker.stores.runs import RunStore
from jobnet.broker.transport.connection import Broker
from jobnet.broker.transport.outage import RETRY_S, Outage
from jobnet.errors import BrokerAway, BrokerError, JobnetError
from jobnet.log import log
from jobnet.text import listed
from jobnet_manager.engine.faults import describe
from jobnet_manager.service.archive.supervisor import ArchiveWorker
from jobnet_manager.service.clock import Clock
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.manager_problems import OWN_KIND
from jobnet_manager.service.options import Options
from jobnet_manager.service.term import Term

_STANDBY_S = 0.5
_AFTER_AN_ERROR_S = 2


class Manager:
    def __init__(self, broker: Broker, options: Options) -> None:
        self._broker = broker
        self._options = options
        name = f"process {os.getpid()} on {options.machine}"
        self._leader, self._archive_worker = Leader(broker, name), ArchiveWorker(broker.address, options, name)
        self._outage, self._clock = Outage(), Clock()
        self._is_fit = False
        self._role = ""
        self._differing_groups: list[str] = []

    def run(self) -> None:
        """Until KeyboardInterrupt, which may come at any point: nothing counts before it is committed."""
        try:
            while True:
                self._try_to_lead()
        except KeyboardInterrupt:
            if self._is_fit:
                with suppress(BrokerError):
                    self._leader.resign()
            log.info("Stopped. Jobs that were sent go on.")

    def _try_to_lead(self) -> None:
        try:
            self._check_broker()
            self._archive_worker.keep_running()
            self._clock.observe(self._broker.time())
            self._leader.claim()
            self._outage.ended()
            migrate(self._broker, self._leader)
            context = Context(self._broker, self._leader, self._options, self._clock)
            Term(context, on_begun=lambda: self._take_role("Leading.")).serve()
        except NotLeading as other:
            self._outage.ended()
            if other.args:
                self._take_role(f"Standing by: {other.args[0]} leads.")
                self._compare_groups()
            time.sleep(_STANDBY_S)
        except BrokerAway as error:
            self._is_fit = False
            self._outage.began(error)
            time.sleep(RETRY_S)
        except JobnetError:
            raise
        except Exception as error:
            self._tell_of(error)
            time.sleep(_AFTER_AN_ERROR_S)

    def _tell_of(self, error: Exception) -> None:
        """The problem stands until a term gets as far as its duties."""
        log.error("An error that no run can be blamed for: %s. Loading everything again.", describe(error))
        problem = f"The manager has met an error, and is starting over: {describe(error)}. Please report this as a bug."
        (commit := Commit(when_full=True)).add("HSET", Key.MANAGER_PROBLEMS, f"{OWN_KIND}:error", problem)
        with suppress(BrokerError, NotLeading):
            self._leader.commit(commit)

    def _check_broker(self) -> None:
        if not self._is_fit:
            require_password(self._broker)
            if not self._options.allow_volatile_broker:
                require_durability(self._broker)
        stored_format(self._broker)
        self._is_fit = True

    def _compare_groups(self) -> None:
        """A failover would put this manager's host groups in place of the leader's, with jobs waiting for them."""
        with suppress(BrokerError):
            own, settings = self._options.config.groups, RunStore(self._broker).manager()[1]
            other = settings.host_groups if settings else own
            differing = sorted(name for name in {*own, *other} if {*own.get(name, ())} != {*other.get(name, ())})
            if differing and differing != self._differing_groups:
                log.warning(
                    "The leader's file differs from this manager's in the groups %s. Give every manager the same.",
                    listed(differing),
                )
            self._differing_groups = differing

    def _take_role(self, role: str) -> None:
        if role != self._role:
            self._role = role
            log.info("%s", role)
