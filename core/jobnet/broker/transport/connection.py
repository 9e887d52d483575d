"""Connections to the broker: raw RESP2 replies, no hidden retries, and errors that say what to do.

Under Sentinel, no reply is handed to a caller before a replica has confirmed all that the primary had done when it
gave that reply. That goes for reads and for repeats that write nothing too, since they may show an earlier write that
a failover would forget. So whatever a caller acknowledges, starts, kills or sends rests on what two machines hold.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import hiredis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.connection import Connection
from redis.retry import Retry

from jobnet.broker.keys import PREFIX
from jobnet.broker.transport.address import Address, Endpoint
from jobnet.broker.transport.explanations import Rejected as Rejected
from jobnet.broker.transport.explanations import explain
from jobnet.broker.transport.outage import RETRY_S, NoMajority
from jobnet.broker.transport.panel import PANEL_TIMEOUT_S
from jobnet.broker.transport.scripts import script
from jobnet.broker.transport.sentinels import Sentinels
from jobnet.errors import BrokerAway, BrokerError

T = TypeVar("T")
Argument = str | bytes | int
Command = Sequence[Argument]
Entry = tuple[bytes, bytes]
"""A stream entry's id, and the value of its one field."""

pack: Callable[[Any], bytes] = hiredis.pack_command
TIMEOUT_S = 5
CONFIRMING_CHANNEL = PREFIX + "confirming"
"""Nobody listens to it. From Redis 7.2, WAIT covers only what came up to its own connection's last write. A PUBLISH
counts as one, costs no disk, and is allowed in a full broker."""
_CONFIRM_S = 3
_CONFIRMATION = pack(("PUBLISH", CONFIRMING_CHANNEL, "")) + pack(("WAIT", 1, _CONFIRM_S * 1000))
_LONGEST_FAILOVER_S = 20


class Broker:
    """A pool of connections to one Redis, or to the primary that sentinels name. It is safe to share between threads.

    The pool keeps its own idle connections and packs its own commands, because redis-py's pool and encoder
    cost more than most of our calls do in Redis.
    """

    def __init__(self, address: Address, *, hides_breaks: bool = False, timeout_s: float = TIMEOUT_S) -> None:
        """With `hides_breaks`, an idle connection that has closed is replaced instead of failing the next call, and a
        failover that is under way is waited out.

        A service must hear of every break: what it read before one may be gone after it, as in a restore.
        """
        self.address = address
        self._hides_breaks = hides_breaks
        options = dict(address.options)
        # redis-py's own retries would run a script twice without a word. Callers decide what is safe to repeat.
        self._new_connection: Callable[..., Any] = partial(
            options.pop("connection_class", Connection),
            **options,
            protocol=2,
            retry=Retry(NoBackoff(), 0),
            socket_timeout=timeout_s,
            socket_connect_timeout=timeout_s,
            driver_info=None,
        )
        self._idle: list[Any] = []
        member = partial(Broker, hides_breaks=True, timeout_s=PANEL_TIMEOUT_S)
        self.sentinels = Sentinels(address, member) if address.sentinels else None
        self._confirmation = _CONFIRMATION if address.sentinels else b""
        self._last_break: BrokerAway | None = None
        self._thread = threading.local()

    def call(self, *command: Argument) -> Any:
        with self.connection() as connection:
            self.send(connection, pack(command))
            return self.confirmed(connection, connection.read_response())

    def call_each(self, commands: Sequence[Command]) -> list[Any]:
        """Run commands in one round trip. A command that meets a key of the wrong type gives None."""
        if not commands:
            return []
        with self.connection() as connection:
            self.send(connection, b"".join(pack(tuple(command)) for command in commands))
            return self.confirmed(connection, [self._reply_unless_wrong_type(connection) for _ in commands])

    def run(self, name: str, *arguments: Argument) -> Any:
        """Run a script from `lua/`."""
        source, sha = script(name)
        with self.connection() as connection:
            try:
                self.send(connection, pack(("EVALSHA", sha, 0, *arguments)))
                reply = connection.read_response()
            except exceptions.NoScriptError:
                self.confirmed(connection, None)
                self.send(connection, pack(("EVAL", source, 0, *arguments)))
                reply = connection.read_response()
            return self.confirmed(connection, reply)

    def write_when_full(self, *commands: Command) -> None:
        """A few small writes, all or none, that a full broker must not refuse."""
        self.run("write_when_full", *(part for command in commands for part in (len(command), *command)))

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
        self._drop_connections()
        if self.sentinels:
            self.sentinels.close()

    def send(self, connection: Any, packed: bytes) -> None:
        """Read the commands' replies, and then pass them through `confirmed`."""
        connection.send_packed_command([packed + self._confirmation])

    def confirmed(self, connection: Any, reply: T) -> T:
        """The reply, once no failover can undo what it shows. A confirmation that fails is like a lost reply."""
        if self.sentinels:
            connection.read_response()
            replicas = connection.read_response()
            self._require_primary(connection)
            if not replicas:
                self.sentinels.doubt()
                raise NoMajority(
                    f"{self.address.subject} has no replica that confirms what its primary, {_node_of(connection)}, "
                    f"holds, so nothing is acknowledged or started. Bring back Redis on another of its machines."
                )
        return reply

    def await_message(self, subscription: Any, timeout_s: float) -> bool:
        """Whether one has come. A primary that was cut off says nothing of its replacement, so the sentinels must."""
        give_up = time.monotonic() + timeout_s
        while self.sentinels and give_up - time.monotonic() > 1 and not subscription.can_read(1):
            self._require_primary(subscription)
        return bool(subscription.can_read(max(0, give_up - time.monotonic())))

    @contextmanager
    def connection(self) -> Iterator[Any]:
        """A redis-py connection, which may connect only at its first command."""
        if self.sentinels:
            connection = self._connection_to_primary(self.sentinels)
        else:
            connection = self._idle_connection() or self._new_connection()
        try:
            self._tell_of_breaks()  # Only now, or a break could slip in between this and the choice of a connection.
            yield connection
        except BaseException as error:
            connection.disconnect()  # Replies may be left unread.
            if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError):
                raise self._broken(self._explain(error, connection)) from None
            if isinstance(error, exceptions.RedisError):
                raise self._explain(error, connection) from None
            raise
        if connection.is_connected:
            self._idle.append(connection)

    def _connection_to_primary(self, sentinels: Sentinels) -> Any:
        """Nothing has been sent yet, so trying again here repeats nothing."""
        give_up = time.monotonic() + (_LONGEST_FAILOVER_S if self._hides_breaks else 0)
        while True:
            try:
                connection = self._idle_connection() or self._new_connection(**sentinels.primary()._asdict())
                self._require_primary(connection)
                try:
                    connection.connect()
                except exceptions.RedisError as error:
                    raise self._broken(self._explain(error, connection)) from None
                return connection
            except BrokerAway as error:
                if isinstance(error, NoMajority) or time.monotonic() >= give_up:
                    raise
            time.sleep(RETRY_S)

    def _require_primary(self, connection: Any) -> None:
        if self.sentinels and (primary := self.sentinels.primary()) != _node_of(connection):
            connection.disconnect()
            old = _node_of(connection)
            raise self._broken(BrokerAway(f"{self.address.subject} has failed over from {old} to {primary}."))

    def _tell_of_breaks(self) -> None:
        """Each thread of a service hears of a break, also if another met it and has replaced the connections."""
        last = self._last_break
        heard, self._thread.last_break = getattr(self._thread, "last_break", last), last
        if heard is not last and not self._hides_breaks:
            raise BrokerAway(str(last))

    def _broken(self, error: BrokerError) -> BrokerError:
        """The idle connections are dead too, or lead to where the broker was."""
        if isinstance(error, BrokerAway):
            self._last_break = self._thread.last_break = BrokerAway(str(error))
        self._drop_connections()
        return error

    def _drop_connections(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.disconnect()
        if self.sentinels:
            self.sentinels.doubt()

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

    def _explain(self, error: exceptions.RedisError, connection: Any) -> BrokerError:
        where = f"The broker's primary at {_node_of(connection)}" if self.sentinels else self.address.subject
        return explain(error, self.address, where)


def _node_of(connection: Any) -> Endpoint:
    return Endpoint(connection.host, connection.port)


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
