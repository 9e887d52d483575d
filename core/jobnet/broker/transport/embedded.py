"""A broker inside this process, for throwaway clusters. It keeps nothing."""

import select
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from fakeredis import TcpFakeServer

from jobnet.broker.transport.address import SOCKET_NAME, socket_url


class _WholeWrites(socket.socket):
    """fakeredis makes its sockets non-blocking, which would cut off a reply larger than their buffer."""

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        rest = memoryview(data)
        while rest:
            select.select([], [self], [])
            rest = rest[self.send(rest, flags) :]


class _UnixServer(TcpFakeServer):
    address_family = socket.AF_UNIX
    request_queue_size = 128

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))  # type: ignore[arg-type]
        self.daemon_threads, self.block_on_close = True, False
        self._numbers = count()

    def get_request(self) -> tuple[socket.socket, tuple[str, int]]:
        """fakeredis tells clients apart by address, and those of a Unix socket have none."""
        connection, _ = self.socket.accept()
        return _WholeWrites(fileno=connection.detach()), ("client", next(self._numbers))

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up is no news."""


@contextmanager
def embedded_broker(private_folder: Path) -> Iterator[str]:
    """Yields its URL."""
    with _UnixServer(private_folder / SOCKET_NAME) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), name="broker", daemon=True).start()
        try:
            yield socket_url(private_folder)
        finally:
            server.shutdown()
