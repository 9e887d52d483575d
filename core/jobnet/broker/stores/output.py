"""A job's output on its way from its host to a reader.

It travels by publish and subscribe, a piece for each request, so the broker neither stores nor buffers it.
"""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import msgspec
from msgspec import Struct

from jobnet.broker.keys import output_channel
from jobnet.broker.transport.connection import TIMEOUT_S, Broker

PIECE_BYTES = 512 * 1024
_IDLE_S = 20


class Ask(Struct):
    reader: str
    attempt: str
    offset: int
    """From the end, if negative."""


class Piece(Struct):
    offset: int
    """Where the data begins. It is past the offset that was asked for if the bytes between were left out."""
    data: bytes
    size: int | None
    """Of the whole output now, with what was left out. None if the host has no such file."""
    left_out: int = 0
    """How many bytes the host has not kept, between the offset that was asked for and the end."""


Fetch = Callable[[str, int], Piece | None]
"""Given an attempt and an offset. None if the host does not answer."""


@contextmanager
def output_reader(broker: Broker, host: str) -> Iterator[Fetch]:
    reader, database = secrets.token_hex(12), broker.address.database
    with _subscription(broker, output_channel(host, database, reader)) as connection:

        def fetch(attempt: str, offset: int) -> Piece | None:
            ask = msgspec.msgpack.encode(Ask(reader, attempt, offset))
            is_heard = broker.call("PUBLISH", output_channel(host, database), ask)
            if not is_heard or not broker.await_message(connection, TIMEOUT_S):
                return None
            try:
                return msgspec.msgpack.decode(connection.read_response()[2], type=Piece)
            except msgspec.DecodeError:
                return None

        yield fetch


def serve_output(broker: Broker, host: str, read: Callable[[str, int], Piece]) -> NoReturn:
    """Until the connection fails."""
    database = broker.address.database
    with _subscription(broker, output_channel(host, database)) as connection:
        while True:
            if not broker.await_message(connection, _IDLE_S):
                connection.send_command("PING")  # Finds a connection that died.
            kind, *_, payload = connection.read_response()
            try:
                ask = msgspec.msgpack.decode(payload, type=Ask) if kind == b"message" else None
            except msgspec.DecodeError:
                continue
            if ask:
                piece = msgspec.msgpack.encode(read(ask.attempt, ask.offset))
                broker.call("PUBLISH", output_channel(host, database, ask.reader), piece)


@contextmanager
def _subscription(broker: Broker, channel: str) -> Iterator[Any]:
    with broker.connection() as connection:
        connection.send_command("SUBSCRIBE", channel)
        connection.read_response()
        yield connection
        connection.send_command("UNSUBSCRIBE")  # So that it can be used again: a follower subscribes for each look.
        while connection.read_response()[0] != b"unsubscribe":
            pass
