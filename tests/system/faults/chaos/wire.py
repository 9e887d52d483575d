"""One process's own TCP path to the broker, which can be reset or go silent in either direction."""

import socket
import threading
from contextlib import suppress

from tests.support.proxy import in_background, shut


class Wire:
    def __init__(self, redis):
        self._target = str(redis.socket)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://:{redis.password}@127.0.0.1:{self._listener.getsockname()[1]}"
        self._requests_pass, self._replies_pass = threading.Event(), threading.Event()
        self._sockets = set()
        self.mend()
        in_background(self._accept)

    def black_hole(self):
        """As with TCP, what was sent meanwhile arrives after `mend`, even if its sender has given up or died."""
        self._requests_pass.clear()
        self._replies_pass.clear()

    def hold_replies(self):
        self._replies_pass.clear()

    def reset(self):
        """Close every connection, with whatever it held back, and each new one until `mend`."""
        self._refuses = True
        shut(*self._sockets.copy())

    def mend(self):
        self._refuses = False
        self._requests_pass.set()
        self._replies_pass.set()

    def close(self):
        shut(self._listener)
        self.reset()
        self.mend()

    def _accept(self):
        with self._listener, suppress(OSError):
            while True:
                in_background(self._serve, self._listener.accept()[0])

    def _serve(self, client):
        with client, socket.socket(socket.AF_UNIX) as server:
            self._sockets.update((client, server))
            with suppress(OSError):
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if not self._refuses:
                    server.connect(self._target)
                    requests = in_background(_pump, client, server, self._requests_pass)
                    _pump(server, client, self._replies_pass)
                    shut(client)
                    requests.join()
            self._sockets.difference_update((client, server))


def _pump(source, sink, passes):
    with suppress(OSError):
        while data := source.recv(65536):
            passes.wait()
            sink.sendall(data)
    passes.wait()
    shut(sink, how=socket.SHUT_WR)
