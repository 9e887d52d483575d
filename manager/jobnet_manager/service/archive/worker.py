"""The loop of the archive's worker: look at the archive, tell the broker how it was found, and write while leading."""

import signal
import time
from contextlib import suppress
from typing import NoReturn

from jobnet.broker.keys import FORMAT_VERSION
from jobnet.broker.preflight import stored_format
from jobnet.broker.stores.archive import ArchiveReport, ArchiveStore
from jobnet.broker.stores.runs import RunStore
from jobnet.broker.transport.connection import Broker
from jobnet.errors import BrokerError
from jobnet.log import log
from jobnet_manager.service.archive.archivist import Archivist
from jobnet_manager.service.archive.database import Database

_PAUSE_S, _LOOK_EVERY_S = 0.5, 5
_LONGEST_ROUND_S = 300
"""An alarm then ends a worker that hangs, and the manager starts another."""


class Worker:
    def __init__(self, broker: Broker, database: Database, manager: str) -> None:
        self._broker, self._database, self._manager = broker, database, manager
        self._archivist, self._trouble = Archivist(broker, database), ""

    def serve(self) -> NoReturn:
        while True:
            signal.alarm(_LONGEST_ROUND_S)
            with suppress(BrokerError):  # The manager tells of those.
                if stored_format(self._broker) == FORMAT_VERSION and self.do_round(_LOOK_EVERY_S):
                    continue
            time.sleep(4 * _PAUSE_S if self._trouble else _PAUSE_S)

    def do_round(self, seconds: float) -> bool:
        """Look once, and then write for about this long. False if the archive failed."""
        until, leads = time.monotonic() + seconds, self._leads()
        try:
            archive_id = self._archivist.adopt() if leads else self._archivist.look()
            is_busy = leads and self._archivist.archive_some()  # An archive on a full disk fails only here.
            self._report(archive_id=archive_id)
            while time.monotonic() < until and self._leads() == leads:
                time.sleep(0 if is_busy else _PAUSE_S)
                is_busy = leads and self._archivist.archive_some()
        except BrokerError:
            raise
        except Exception as error:
            self._report(trouble=self._database.explain(error))
            return False
        return True

    def _leads(self) -> bool:
        return RunStore(self._broker).manager()[0] == self._manager

    def _report(self, archive_id: str = "", trouble: str = "") -> None:
        if trouble and trouble != self._trouble:
            log.warning("The archive cannot be written. %s", trouble)
        elif self._trouble and not trouble:
            log.info("The archive can be written again.")
        self._trouble = trouble
        ArchiveStore(self._broker).report(self._manager, ArchiveReport(self._broker.time(), archive_id, trouble))
