"""Connections to the broker: raw RESP2 replies, no hidden retries, and errors that say what to do."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.connection import Connection
from redis.retry import Retry

from jobnet.broker.address import Address
from jobnet.broker.scripts import script
from jobnet.errors import BrokerAway, BrokerError, BrokerFull, BrokerUnfit
from jobnet.text import printable

Argument = str | bytes | int
Command = Sequence[Argument]
Entry = tuple[bytes, bytes]
"""A stream entry's id, and the value of its one field."""

TIMEOUT_S = 5
_PASSING_TROUBLE = ("MISCONF", "BUSY", "READONLY", "MASTERDOWN", "NOREPLICAS", "LOADING", "UNBLOCKED")


class Rejected(BrokerUnfit):
    """The broker answered a command with an error."""


class Broker:
    """Safe to share between threads."""

    def __init__(self, address: Address) -> None:
        self.address = address
        # redis-py's own retries would run a script twice without a word. Callers decide what is safe to repeat.
        self._pool = redis.ConnectionPool(
            **address.options,
            protocol=2,
            retry=Retry(NoBackoff(), 0),
            socket_timeout=TIMEOUT_S,
            socket_connect_timeout=TIMEOUT_S,
            max_connections=10_000,
            driver_info=None,
        )

    def call(self, *command: Argument) -> Any:
        with self.connection() as connection:
            connection.send_command(*command)  # type: ignore[no-untyped-call]
            return connection.read_response()

    def call_each(self, commands: Sequence[Command]) -> list[Any]:
        """In one round trip. A command that meets a key of the wrong type gives None."""
        if not commands:
            return []
        with self.connection() as connection:
            connection.send_packed_command(connection.pack_commands(commands))  # type: ignore[no-untyped-call]
            return [self._reply_unless_wrong_type(connection) for _ in commands]

    def run(self, name: str, *arguments: Argument) -> Any:
        """Run a script from `lua/`."""
        source, sha = script(name)
        with self.connection() as connection:
            try:
                connection.send_command("EVALSHA", sha, 0, *arguments)  # type: ignore[no-untyped-call]
                return connection.read_response()
            except exceptions.NoScriptError:
                connection.send_command("EVAL", source, 0, *arguments)  # type: ignore[no-untyped-call]
                return connection.read_response()

    def read(self, streams: Sequence[str], count: int, block_ms: int = 0) -> dict[str, list[Entry]]:
        """The first entries of each stream. Readers delete what they have handled, so none keeps a position."""
        return self.read_after(dict.fromkeys(streams, b"0"), count, block_ms)

    def read_after(self, positions: dict[str, bytes], count: int, block_ms: int = 0) -> dict[str, list[Entry]]:
        block = ("BLOCK", block_ms) if block_ms > 0 else ()
        reply = self.call("XREAD", "COUNT", count, *block, "STREAMS", *positions, *positions.values())
        return {stream.decode(): [(entry, fields[1]) for entry, fields in entries] for stream, entries in reply or ()}

    def scan_hash(self, key: str) -> Iterator[dict[bytes, bytes]]:
        """A large hash in pieces, so that no one call holds the broker up. A field may come twice."""
        cursor = b"0"
        while True:
            cursor, flat = self.call("HSCAN", key, cursor, "COUNT", 2000)
            yield as_dict(flat)
            if cursor == b"0":
                return

    def time(self) -> int:
        seconds, micros = self.call("TIME")
        return int(seconds) * 1000 + int(micros) // 1000

    def close(self) -> None:
        self._pool.disconnect()

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        connection = None
        try:
            connection = self._pool.get_connection()
            yield connection
        except BaseException as error:
            if connection:
                connection.disconnect()  # type: ignore[no-untyped-call]  # Replies may be left unread.
            if isinstance(error, exceptions.RedisError):
                raise self._explain(error) from None
            raise
        finally:
            if connection:
                self._pool.release(connection)

    @staticmethod
    def _reply_unless_wrong_type(connection: Connection) -> Any:
        try:
            return connection.read_response()
        except exceptions.ResponseError as error:
            if not str(error).startswith("WRONGTYPE"):
                raise
            return None

    def _explain(self, error: exceptions.RedisError) -> BrokerError:
        where, said = f"The broker at {self.address}", printable(str(error))
        if password := self.address.options.get("password"):
            said = said.replace(password, "…")
        if isinstance(error, exceptions.AuthenticationError):
            return Rejected(f"{where} refused the login. Check the user and password in its URL.")
        if isinstance(error, exceptions.OutOfMemoryError) or "OOM command not allowed" in said:
            return BrokerFull(f"{where} is full. Raise its maxmemory, or shorten the manager's --keep.")
        if isinstance(error, exceptions.NoPermissionError) or "The user executing the script" in said:
            return Rejected(f"{where} does not allow this login to do that. A host's login serves only its own agent.")
        if "CERTIFICATE_VERIFY_FAILED" in said:
            return BrokerUnfit(f"{where} is not trusted: {said} Name its authority with ?ssl_ca_certs=FILE in the URL.")
        if isinstance(error, exceptions.ReadOnlyError) or said.startswith(_PASSING_TROUBLE):
            return BrokerAway(f"{where} cannot serve now: {said}")
        if isinstance(error, exceptions.ResponseError):
            return Rejected(f"{where} refused a command: {said}")
        return BrokerAway(f"{where} does not answer: {said}")


def as_dict(flat: Sequence[bytes]) -> dict[bytes, bytes]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def entry_time(entry: bytes) -> int:
    """When the broker added a stream entry."""
    return int(entry.partition(b"-")[0])
