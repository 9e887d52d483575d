"""Answers `jobnet logs` from the host's files."""

import time
from functools import partial
from typing import NoReturn

from jobnet.broker.stores.output import PIECE_BYTES, Piece, serve_output
from jobnet.broker.transport.connection import Broker
from jobnet.broker.transport.outage import RETRY_S
from jobnet.errors import BrokerError
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.output_files import read_output


def read_piece(folder: StateFolder, attempt: str, offset: int) -> Piece:
    try:
        return Piece(*read_output(folder.output(attempt), offset, PIECE_BYTES))
    except OSError:
        return Piece(0, b"", None)


def serve_forever(broker: Broker, host: str, folder: StateFolder) -> NoReturn:
    while True:
        try:
            serve_output(broker, host, partial(read_piece, folder))
        except BrokerError:
            time.sleep(RETRY_S)  # The agent's loop reports the outage.
