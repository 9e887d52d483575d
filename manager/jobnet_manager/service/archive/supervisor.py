"""Keeps the archive's worker running for as long as this manager lives. A standby's worker only looks and reports."""

import threading
import time

from jobnet.broker.transport.address import Address
from jobnet.log import log
from jobnet_manager.processes import python_service
from jobnet_manager.service.options import Options

URL_VARIABLE = "JOBNET_ARCHIVE"
_RESTART_S = 3


class ArchiveWorker:
    def __init__(self, address: Address, options: Options, manager: str) -> None:
        arguments = [manager, str(options.state_dir)]
        self._worker = python_service("archive worker", "jobnet_manager.service.archive", arguments, address.url)
        self._worker.env[URL_VARIABLE] = options.archive_url or ""
        self._needs_starting = options.archive_url is not None

    def keep_running(self) -> None:
        """Returns at once. The worker ends with the manager, and nothing waits for it, as it may be hanging."""
        if self._needs_starting:
            self._needs_starting = False
            threading.Thread(target=self._supervise, daemon=True).start()

    def _supervise(self) -> None:
        while True:
            try:
                self._worker.start()
                assert self._worker.process
                log.warning(
                    "The archive worker stopped with status %s. Starting it again.", self._worker.process.wait()
                )
            except OSError as error:
                log.warning("The archive worker cannot start: %s. Runs wait for it.", error.strerror)
            time.sleep(_RESTART_S)
