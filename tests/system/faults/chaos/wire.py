"""One process's own TCP path to the broker, which can be reset or go silent in either direction."""

import re
import socket
import threading
from contextlib import suppress

from tests.support.proxy import in_background, shut


class Wire:
    """It listens on a port for each of the broker's servers, and puts its own ports in the sentinels' answers."""

    def __init__(self, redis):
        sentinels = getattr(redis, "sentinels", [])
        nodes = redis.nodes if sentinels else [redis]
        self._listeners = {server: socket.create_server(("127.0.0.1", 0)) for server in (*nodes, *sentinels)}
        ports = {server: listener.getsockname()[1] for server, listener in self._listeners.items()}
        if sentinels:
            self.url = re.sub("@.*/", f"@{','.join(f'127.0.0.1:{ports[own]}' for own in sentinels)}/", redis.url)
        else:
            self.url = f"redis://:{redis.password}@127.0.0.1:{ports[redis]}"
        swaps = {_as_bulk(node.port): _as_bulk(ports[node]) for node in nodes}
        self._requests_pass, self._replies_pass = threading.Event(), threading.Event()
        self._sockets = set()
        self.mend()
        for server, listener in self._listeners.items():
            in_background(self._accept, listener, str(server.socket), swaps if server in sentinels else {})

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
        shut(*self._listeners.values())
        self.reset()
        self.mend()

    def _accept(self, listener, target, swaps):
        with listener, suppress(OSError):
            while True:
                in_background(self._serve, listener.accept()[0], target, swaps)

    def _serve(self, client, target, swaps):
        with client, socket.socket(socket.AF_UNIX) as server:
            self._sockets.update((client, server))
            with suppress(OSError):
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if not self._refuses:
                    server.connect(target)
                    requests = in_background(_pump, client, server, self._requests_pass, {})
                    _pump(server, client, self._replies_pass, swaps)
                    shut(client)
                    requests.join()
            self._sockets.difference_update((client, server))


def _as_bulk(port):
    return f"${len(str(port))}\r\n{port}\r\n".encode()


def _pump(source, sink, passes, swaps):
    with suppress(OSError):
        while data := source.recv(65536):
            passes.wait()
            for theirs, ours in swaps.items():
                data = data.replace(theirs, ours)
            sink.sendall(data)
    passes.wait()
    shut(sink, how=socket.SHUT_WR)
