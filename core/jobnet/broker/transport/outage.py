"""Waiting out a broker's absence, with one line when it goes and one when it returns."""

import time

from jobnet.errors import BrokerAway
from jobnet.log import log
from jobnet.model.times import format_duration

RETRY_S = 0.25


class Outage:
    def __init__(self) -> None:
        self._since: float | None = None

    def began(self, error: BrokerAway) -> None:
        if self._since is None:
            self._since = time.monotonic()
            log.warning("%s Waiting for it.", f"{str(error).rstrip('.')}.")

    def ended(self) -> None:
        if self._since is not None:
            log.warning("The broker is back after %s.", format_duration((time.monotonic() - self._since) * 1000))
            self._since = None
