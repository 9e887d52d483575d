"""Connections to the broker: raw RESP2 replies, no hidden retries, and errors that say what to do."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import hiredis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.connection import Connection
from redis.retry import Retry

from jobnet.broker.transport.address import Address
from jobnet.broker.transport.scripts import script
from jobnet.errors import BrokerAway, BrokerError, BrokerFull, BrokerUnfit
from jobnet.text import printable

Argument = str | bytes | int
Command = Sequence[Argument]
Entry = tuple[bytes, bytes]
"""A stream entry's id, and the value of its one field."""

pack: Callable[[Any], bytes] = hiredis.pack_command
TIMEOUT_S = 5
_PASSING_TROUBLE = ("MISCONF", "BUSY", "READONLY", "MASTERDOWN", "NOREPLICAS", "LOADING", "UNBLOCKED")
_DENIED_IN_SCRIPT = ("The user executing the script", "ACL failure in script")
"""As Redis 7.0 words it, and as later ones and Valkey do."""
_OF_CLUSTER_MODE = (exceptions.ClusterDownError, exceptions.ClusterCrossSlotError, exceptions.AskError)


class Rejected(BrokerUnfit):
    """The broker answered a command with an error."""


class Broker:
    """A pool of connections to one Redis, safe to share between threads.

    The pool keeps its own idle connections and packs its own commands, because redis-py's pool and encoder
    cost more than most of our calls do in Redis.
    """

    def __init__(self, address: Address, *, hides_breaks: bool = False) -> None:
        """With `hides_breaks`, an idle connection that has closed is replaced instead of failing the next call.

        A service must hear of every break: what it read before one may be gone after it, as in a restore.
        """
        self.address = address
        self._hides_breaks = hides_breaks
        options = dict(address.options)
        # redis-py's own retries would run a script twice without a word. Callers decide what is safe to repeat.
        self._new_connection: Callable[[], Any] = partial(
            options.pop("connection_class", Connection),
            **options,
            protocol=2,
            retry=Retry(NoBackoff(), 0),
            socket_timeout=TIMEOUT_S,
            socket_connect_timeout=TIMEOUT_S,
            driver_info=None,
        )
        self._idle: list[Any] = []

    def call(self, *command: Argument) -> Any:
        with self.connection() as connection:
            connection.send_packed_command([pack(command)])
            return connection.read_response()

    def call_each(self, commands: Sequence[Command]) -> list[Any]:
        """Run commands in one round trip. A command that meets a key of the wrong type gives None."""
        if not commands:
            return []
        with self.connection() as connection:
            connection.send_packed_command([b"".join(pack(tuple(command)) for command in commands)])
            return [self._reply_unless_wrong_type(connection) for _ in commands]

    def run(self, name: str, *arguments: Argument) -> Any:
        """Run a script from `lua/`."""
        source, sha = script(name)
        with self.connection() as connection:
            try:
                connection.send_packed_command([pack(("EVALSHA", sha, 0, *arguments))])
                return connection.read_response()
            except exceptions.NoScriptError:
                connection.send_packed_command([pack(("EVAL", source, 0, *arguments))])
                return connection.read_response()

    def read(self, streams: Sequence[str], count: int, block_ms: int = 0) -> dict[str, list[Entry]]:
        """The first entries of each stream. Readers delete what they have handled, so none keeps a position."""
        return self.read_after(dict.fromkeys(streams, b"0"), count, block_ms)

    def read_after(self, positions: dict[str, bytes], count: int, block_ms: int = 0) -> dict[str, list[Entry]]:
        return as_entries(self.call(*reading(positions, count, block_ms)))

    def scan_hash(self, key: str) -> Iterator[dict[bytes, bytes]]:
        """A large hash in pieces, so that no one call holds the broker up. A field may come twice."""
        cursor = b"0"
        while True:
            cursor, flat = self.call("HSCAN", key, cursor, "COUNT", 2000)
            yield as_dict(flat)
            if cursor == b"0":
                return

    def time(self) -> int:
        return as_ms(self.call("TIME"))

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.disconnect()

    @contextmanager
    def connection(self) -> Iterator[Any]:
        """A redis-py connection, which connects at its first command."""
        connection = self._idle_connection() or self._new_connection()
        try:
            yield connection
        except BaseException as error:
            connection.disconnect()  # Replies may be left unread.
            if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError):
                self.close()  # The idle ones are dead too, or lead to where the broker was.
            if isinstance(error, exceptions.RedisError):
                raise self._explain(error) from None
            raise
        if connection.is_connected:
            self._idle.append(connection)

    def _idle_connection(self) -> Any:
        with suppress(IndexError, exceptions.ConnectionError):
            connection = self._idle.pop()
            if not self._hides_breaks or not connection.can_read():
                return connection
        return None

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
        shown = said.replace(password, "…") if (password := self.address.options.get("password")) else said
        if isinstance(error, exceptions.AuthenticationError):
            return Rejected(f"{where} refused the login. Check the user and password in its URL.")
        if isinstance(error, exceptions.OutOfMemoryError) or "OOM command not allowed" in said:
            return BrokerFull(f"{where} is full. Raise its maxmemory, or shorten the manager's --keep.")
        if isinstance(error, exceptions.NoPermissionError) or any(words in said for words in _DENIED_IN_SCRIPT):
            return Rejected(f"{where} does not allow this login to do that. A host's login serves only its own agent.")
        if isinstance(error, _OF_CLUSTER_MODE):
            return BrokerUnfit(f"{where} is in cluster mode, which splits its keys. Use one with `cluster-enabled no`.")
        if "CERTIFICATE_VERIFY_FAILED" in said:
            return BrokerUnfit(
                f"{where} is not trusted: {shown} Name its authority with ?ssl_ca_certs=FILE in the URL."
            )
        if isinstance(error, exceptions.ReadOnlyError) or said.startswith(_PASSING_TROUBLE):
            return BrokerAway(f"{where} cannot serve now: {shown}")
        if isinstance(error, exceptions.ResponseError):
            return Rejected(f"{where} refused a command: {shown}")
        if "No such file" in said:
            return BrokerAway(f"{where} is not there. Start it with `jobnet up`, or name another with --broker.")
        return BrokerAway(f"{where} does not answer: {shown}")


def reading(positions: dict[str, bytes], count: int, block_ms: int) -> Command:
    """The command that reads what follows a position in each of these streams."""
    block = ("BLOCK", block_ms) if block_ms > 0 else ()
    return ("XREAD", "COUNT", count, *block, "STREAMS", *positions, *positions.values())


def as_entries(reply: Any) -> dict[str, list[Entry]]:
    """The reply to XREAD, by stream."""
    return {stream.decode(): [(entry, fields[1]) for entry, fields in entries] for stream, entries in reply or ()}


def as_dict(flat: Sequence[bytes]) -> dict[bytes, bytes]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def as_ms(time: Sequence[bytes]) -> int:
    """The reply to TIME."""
    seconds, micros = time
    return int(seconds) * 1000 + int(micros) // 1000


def entry_time(entry: bytes) -> int:
    """When the broker added a stream entry."""
    return int(entry.partition(b"-")[0])
