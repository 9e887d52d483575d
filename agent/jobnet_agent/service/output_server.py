"""Answers `jobnet logs` from the host's files."""

import os
import time
from functools import partial
from pathlib import Path
from typing import NoReturn

from jobnet.broker.stores.output import PIECE_BYTES, Piece, serve_output
from jobnet.broker.transport.connection import Broker
from jobnet.broker.transport.outage import RETRY_S
from jobnet.errors import BrokerError
from jobnet_agent.state.folder import StateFolder


def read_piece(folder: StateFolder, attempt: str, offset: int) -> Piece:
    try:
        with Path(folder.output(attempt)).open("rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            offset = max(0, size + offset) if offset < 0 else min(offset, size)
            return Piece(offset, os.pread(file.fileno(), min(PIECE_BYTES, size - offset), offset), size)
    except OSError:
        return Piece(0, b"", None)


def serve_forever(broker: Broker, host: str, folder: StateFolder) -> NoReturn:
    while True:
        try:
            serve_output(broker, host, partial(read_piece, folder))
        except BrokerError:
            time.sleep(RETRY_S)  # The agent's loop reports the outage.
