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
        self._absent = ""

    def began(self, error: BrokerAway) -> None:
        """An outage that began like a failover gets a second line if it turns out to be worse."""
        is_worse = isinstance(error, NoMajority) and not self._told_of_majority
        if self._since is None or is_worse:
            self._since, self._told_of_majority = self._since or time.monotonic(), is_worse
            self._absent = error.absent
            log.warning("%s Waiting for it.", f"{str(error).rstrip('.')}.")

    def ended(self) -> None:
        if self._since is not None:
            away_ms = (time.monotonic() - self._since) * 1000
            log.warning("The %s is back after %s.", self._absent, format_duration(away_ms))
            self._since = None
