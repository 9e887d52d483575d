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
        while True:
            try:
                log.warning("The archive worker stopped with status %s. Starting it again.", self._run_once())
            except OSError as error:
                log.warning("The archive worker cannot start: %s. Runs wait for it.", error.strerror)
            time.sleep(_RESTART_S)

    def _run_once(self) -> int:
        """The URLs go through a pipe, as a process's command line and environment end up in diagnostics."""
        theirs, ours = os.pipe()
        command = [sys.executable, "-P", "-m", "jobnet_manager.service.archive", str(theirs)]
        worker = Service("archive worker", command, inherits=(theirs,))
        with os.fdopen(theirs, "rb"):
            with os.fdopen(ours, "w") as settings:
                json.dump(self._settings, settings)
            worker.start()
        assert worker.process
        return worker.process.wait()
