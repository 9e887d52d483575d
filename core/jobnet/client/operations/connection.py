"""How operations reach the broker."""

import time
from collections.abc import Callable
from copy import copy
from typing import Self, TypeVar

from jobnet.broker.preflight import require_known_format
from jobnet.broker.stores.answers import await_answer
from jobnet.broker.stores.dates import DateStore
from jobnet.broker.stores.deploys import DeployStore
from jobnet.broker.stores.hosts import HostStore
from jobnet.broker.stores.runs import RunStore
from jobnet.broker.stores.schedules import ScheduleStore
from jobnet.broker.stores.sight import Stores, stores_for
from jobnet.broker.transport.address import Address, find_url
from jobnet.broker.transport.connection import Broker
from jobnet.broker.transport.outage import RETRY_S
from jobnet.client.waiting import patiently
from jobnet.errors import BrokerAway, BrokerFull
from jobnet.model.access import Caller
from jobnet.model.messages import Answer

T = TypeVar("T")
_WRITE_TRIES = 5


class Connection:
    """The broker at a URL, or else the one that commands use. Nothing connects before the first use."""

    def __init__(self, url: str | None) -> None:
        self.unchecked_broker = Broker(Address.parse(find_url(url)), hides_breaks=True)
        self.close = self.unchecked_broker.close
        self.caller = Caller("")
        self._is_checked = False

    def for_caller(self, caller: Caller) -> Self:
        """The two share sockets, and each checks the broker's format for itself."""
        other = copy(self)
        other.caller, other._is_checked = caller, False
        return other

    @property
    def broker(self) -> Broker:
        """The broker, once it is known to hold data in a format that this release understands."""
        if not self._is_checked:
            require_known_format(self.unchecked_broker)
            self._is_checked = True
        return self.unchecked_broker

    @property
    def stores(self) -> Stores:
        """As the caller sees them. Operations make no store of these kinds for themselves."""
        return stores_for(self.broker, self.caller)

    @property
    def runs(self) -> RunStore:
        return self.stores.runs

    @property
    def schedules(self) -> ScheduleStore:
        return self.stores.schedules

    @property
    def dates(self) -> DateStore:
        return self.stores.dates

    @property
    def deploys(self) -> DeployStore:
        return self.stores.deploys

    @property
    def hosts(self) -> HostStore:
        return self.stores.hosts


def until_acknowledged(write: Callable[[], T], if_in_doubt: str) -> T:
    """Try a write a few times. It must be safe to repeat, as one whose reply was lost may well have happened.

    If no try is acknowledged, the error ends with the words `if_in_doubt`.
    """
    tries = 1
    while True:
        try:
            return write()
        except BrokerFull:
            raise
        except BrokerAway as error:
            if tries == _WRITE_TRIES:
                raise BrokerAway(f"{error} {if_in_doubt}") from None
        tries += 1
        time.sleep(RETRY_S)


def ask_the_manager(
    connection: Connection, request: str, record: Callable[[], None], if_in_doubt: str
) -> Answer | None:
    """Record the request with this id, and wait for its answer, also through an outage. None if no manager is up."""

    def wait() -> Answer | None:
        while not (answer := await_answer(connection.broker, request, 500)):
            if not connection.runs.manager()[0]:
                return None
            record()  # Writes nothing, unless a restore has taken the request away.
        return answer

    until_acknowledged(record, if_in_doubt)
    return patiently(wait)
