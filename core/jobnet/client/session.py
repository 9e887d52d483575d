"""A client's hold on the broker."""

import getpass
import os
import socket
import time
from collections.abc import Callable
from types import TracebackType
from typing import Self, TypeVar

from jobnet.broker.preflight import require_known_format
from jobnet.broker.stores.hosts import Hosts
from jobnet.broker.stores.runs import Runs
from jobnet.broker.transport.address import Address, find_url
from jobnet.broker.transport.connection import Broker
from jobnet.broker.transport.outage import RETRY_S, Outage
from jobnet.errors import BrokerAway, BrokerFull

T = TypeVar("T")
_WRITE_TRIES = 5


class Session:
    def __init__(self, broker: str | None = None, *, by: str | None = None) -> None:
        """`broker` is a URL, by default the one that commands use. `by` is who acts, for runs' histories."""
        self._broker = Broker(Address.parse(find_url(broker)), hides_breaks=True)
        self._is_checked = False
        self.by = by or _this_user()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        self._broker.close()

    @property
    def broker(self) -> Broker:
        """Nothing connects before the first use."""
        if not self._is_checked:
            require_known_format(self._broker)
            self._is_checked = True
        return self._broker

    @property
    def _runs(self) -> Runs:
        return Runs(self.broker)

    @property
    def _hosts(self) -> Hosts:
        return Hosts(self.broker)

    def _until_acknowledged(self, write: Callable[[], T], if_in_doubt: str) -> T:
        """For a write that is safe to repeat. One whose reply is lost may well have happened."""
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


def patiently(read: Callable[[], T], deadline: float | None = None) -> T:
    """Wait out the broker's absence, until a time on the monotonic clock if one is given."""
    outage = Outage()
    while True:
        try:
            result = read()
        except BrokerAway as error:
            if deadline is not None and time.monotonic() >= deadline:
                raise
            outage.began(error)
            time.sleep(RETRY_S)
        else:
            outage.ended()
            return result


def _this_user() -> str:
    try:
        user = os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        user = f"uid {os.getuid()}"
    return f"{user}@{socket.gethostname()}"
