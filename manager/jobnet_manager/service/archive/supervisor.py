"""Keeps the archive's worker running for as long as this manager lives. A standby's worker only looks and reports."""

import json
import os
import sys
import threading
import time

from jobnet.broker.transport.address import Address
from jobnet.log import log
from jobnet_manager.processes import Service
from jobnet_manager.service.options import Options

_RESTART_S = 3


class ArchiveWorker:
    def __init__(self, address: Address, options: Options, manager: str) -> None:
        self._settings = [manager, address.url, options.archive_url, str(options.state_dir)]
        self._needs_starting = options.archive_url is not None

    def keep_running(self) -> None:
        """Returns at once. The worker ends with the manager, and nothing waits for it, as it may be hanging."""
        if self._needs_starting:
            self._needs_starting = False
            threading.Thread(target=self._supervise, daemon=True).start()

    def _supervise(self) -> None:
        """The URLs go in a file in memory, as a process's command line and environment end up in diagnostics."""
        settings = os.memfd_create("settings")
        os.write(settings, json.dumps(self._settings).encode())
        command = [sys.executable, "-P", "-m", "jobnet_manager.service.archive", str(settings)]
        worker = Service("archive worker", command, inherits=(settings,))
        while True:
            try:
                os.lseek(settings, 0, os.SEEK_SET)
                worker.start()
                assert worker.process
                log.warning("The archive worker stopped with status %s. Starting it again.", worker.process.wait())
            except OSError as error:
                log.warning("The archive worker cannot start: %s. Runs wait for it.", error.strerror)
            time.sleep(_RESTART_S)
