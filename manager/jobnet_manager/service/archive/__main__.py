"""The archive's worker. It is a process of its own, so a slow or hanging database delays no job and no lease."""

import os
import sys
from pathlib import Path

from jobnet.broker.transport.address import Address, find_url
from jobnet.broker.transport.connection import Broker
from jobnet.command_line import log_to_stderr
from jobnet_manager.service.archive.supervisor import URL_VARIABLE


def main() -> None:
    os.nice(10)  # Before SQLAlchemy's long import, as dispatch comes first.
    from jobnet_manager.service.archive.database import Database
    from jobnet_manager.service.archive.worker import Worker

    log_to_stderr("archive")
    manager, state_dir = sys.argv[1:]
    database = Database(os.environ.pop(URL_VARIABLE), Path(state_dir))
    Worker(Broker(Address.parse(find_url())), database, manager).serve()


main()
