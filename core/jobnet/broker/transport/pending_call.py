"""A blocking command that its caller does not wait for, so that one loop can wait on the broker and on other things."""

import select
import time
from contextlib import ExitStack
from typing import Any

from redis import exceptions

from jobnet.broker.transport.connection import TIMEOUT_S, Broker, Command, pack


class PendingCall:
    """Sent at once. It holds a connection until `reply` or `cancel`, and fails as `Broker.call` would."""

    def __init__(self, broker: Broker, command: Command) -> None:
        self._broker = broker
        with ExitStack() as held:
            self._connection = connection = held.enter_context(broker.connection())
            if not connection.is_connected:
                # TLS sends tickets after its handshake. Left unread, they would look like the start of the reply.
                connection.send_packed_command([pack(("PING",))])
                connection.read_response()
            broker.send(connection, pack(command))
            self._held = held.pop_all()
        self.descriptor: int = connection._sock.fileno()
        """Readable once the reply has come, or the connection has broken."""
        self._give_up_at = time.monotonic() + TIMEOUT_S

    def is_answered(self) -> bool:
        is_overdue = time.monotonic() > self._give_up_at
        if select.select([self.descriptor], [], [], 0)[0]:
            return True
        if is_overdue:
            with self._held:
                raise exceptions.TimeoutError("Timeout reading from socket")
        return False

    def reply(self) -> Any:
        with self._held:
            return self._broker.confirmed(self._connection, self._connection.read_response())

    def cancel(self) -> None:
        self._connection.disconnect()
        self._held.close()
