"""Waiting out a broker's absence, with one line when it goes and one when it returns."""

import time

from jobnet.errors import BrokerAway
from jobnet.log import log
from jobnet.model.times import format_duration

RETRY_S = 0.25


class NoMajority(BrokerAway):
    """Too few sentinels or nodes answer. Unlike a failover, this may need a person."""


class Outage:
    def __init__(self) -> None:
        self._since: float | None = None
        self._told_of_majority = False

    def began(self, error: BrokerAway) -> None:
        """An outage that began like a failover gets a second line if it turns out to be worse."""
        is_worse = isinstance(error, NoMajority) and not self._told_of_majority
        if self._since is None or is_worse:
            self._since, self._told_of_majority = self._since or time.monotonic(), is_worse
            log.warning("%s Waiting for it.", f"{str(error).rstrip('.')}.")

    def ended(self) -> None:
        if self._since is not None:
            log.warning("The broker is back after %s.", format_duration((time.monotonic() - self._since) * 1000))
            self._since = None
