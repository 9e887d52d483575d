"""Keeps the notice worker running for as long as this manager leads."""

import json

from jobnet.broker.transport.address import Address
from jobnet.log import log
from jobnet_manager.processes import python_service, stop_together
from jobnet_manager.service.options import Options

CHANNELS_VARIABLE = "JOBNET_CHANNELS"
_RESTART_MS = 3000


class Supervisor:
    def __init__(self, address: Address, options: Options) -> None:
        urls = {name: url.get_secret_value() for name, url in options.config.channels.items()}
        self._is_needed = bool(urls) and options.sends_notices
        self._worker = python_service("notice worker", "jobnet_manager.service.notices", [], address.url)
        self._worker.env[CHANNELS_VARIABLE] = json.dumps(urls)
        self._tried_at = 0

    def keep_running(self, now: int) -> None:
        status = self._worker.exit_status
        if not self._is_needed or (self._worker.process and status is None) or abs(now - self._tried_at) < _RESTART_MS:
            return
        if status is not None:
            log.warning("The notice worker stopped with status %s. Starting it again.", status)
        self._tried_at = now
        try:
            self._worker.start()
        except OSError as error:
            log.warning("The notice worker cannot start: %s. Notices wait for it.", error.strerror)

    def stop(self) -> None:
        stop_together([self._worker])
