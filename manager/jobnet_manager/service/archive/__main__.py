"""The archive's worker. It is a process of its own, so a slow or hanging database delays no job and no lease."""

import json
import os
import sys
from pathlib import Path

from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from jobnet.command_line import log_to_stderr


def main() -> None:
    os.nice(10)  # Before SQLAlchemy's long import, as dispatch comes first.
    from jobnet_manager.service.archive.database import Database
    from jobnet_manager.service.archive.worker import Worker

    log_to_stderr("archive")
    with os.fdopen(int(sys.argv[1])) as settings:
        manager, broker_url, archive_url, state_dir = json.load(settings)
    Worker(Broker(Address.parse(broker_url)), Database(archive_url, Path(state_dir)), manager).serve()


main()
