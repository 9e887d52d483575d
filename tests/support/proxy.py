"""A proxy in front of a `RedisServer` that holds or loses one chosen call of a script, or all traffic."""

import socket
import threading
from contextlib import suppress

import hiredis

from jobnet.broker.transport.scripts import script
from tests.support.waiting import PATIENCE_S


class Trap:
    """It catches one call, and keeps its request or its reply until `release` or `drop`."""

    def __init__(self, name, containing, holds_reply):
        self.script, self.containing, self.holds_reply = script(name), containing.encode(), holds_reply
        self.caught, self.answered, self._decided = threading.Event(), threading.Event(), threading.Event()
        self._passes = False

    def matches(self, command):
        names = (self.script.sha.encode(), self.script.source.encode())
        return len(command) > 1 and command[1] in names and any(self.containing in part for part in command[2:])

    def wait(self):
        assert self.caught.wait(PATIENCE_S), "The script was never called."
        return self

    def release(self):
        """Returns once the broker has run the script, even if its caller has long since gone."""
        self._passes = True
        self._decided.set()
        assert self.answered.wait(PATIENCE_S)

    def drop(self):
        """Close the connection instead. It may be called before anything is caught."""
        self._decided.set()
        return self

    def hold(self):
        self.caught.set()
        self._decided.wait()
        if not self._passes:
            raise ConnectionAbortedError


class Proxy:
    """Give a process `url` as its broker. It listens on a socket at `path`."""

    def __init__(self, redis, path):
        self.url = f"unix://{f':{redis.password}@' if redis.password else ''}{path}"
        self._target = str(redis.socket)
        self._listener = socket.create_server(str(path), family=socket.AF_UNIX)
        self._lock = threading.Lock()
        self._traps, self._armed, self._clients, self._is_cut = [], [], set(), False
        self.refused = 0
        """How many connections it has turned away while cut."""
        in_background(self._accept)

    def hold_request(self, name, containing=""):
        """The next call of this script with that text in an argument does not reach the broker."""
        return self._arm(Trap(name, containing, holds_reply=False))

    def hold_reply(self, name, containing=""):
        """The broker runs the next such call, and the caller does not hear of it."""
        return self._arm(Trap(name, containing, holds_reply=True))

    def hang_up(self):
        """Close every caller's connection. A held request can still be released."""
        with self._lock:
            shut(*self._clients)

    def cut(self):
        """Close every connection, and each new one until `mend`."""
        self._is_cut = True
        self.hang_up()

    def mend(self):
        self._is_cut = False

    def close(self):
        self.cut()
        shut(self._listener)
        for trap in self._traps:
            trap.drop()

    def _arm(self, trap):
        with self._lock:
            self._traps.append(trap)
            self._armed.append(trap)
        return trap

    def _take_trap(self, command):
        with self._lock:
            if trap := next((trap for trap in self._armed if trap.matches(command)), None):
                self._armed.remove(trap)
            return trap

    def _accept(self):
        with self._listener, suppress(OSError):
            while True:
                in_background(self._serve, self._listener.accept()[0])

    def _serve(self, client):
        with client, socket.socket(socket.AF_UNIX) as server, suppress(OSError):
            server.connect(self._target)
            with self._lock:
                if self._is_cut:
                    self.refused += 1
                    return
                self._clients.add(client)
            in_flight = []
            requests = in_background(self._pass_requests, client, server, in_flight)
            self._pass_replies(server, client, in_flight)
            requests.join()
            with self._lock:
                self._clients.remove(client)

    def _pass_requests(self, client, server, in_flight):
        reader = hiredis.Reader()
        with suppress(OSError):
            while data := client.recv(65536):
                reader.feed(data)
                for command in iter(reader.gets, False):
                    if trap := self._take_trap(command):
                        # By its source, so that the reply is the script's own and never NOSCRIPT.
                        command[:2] = b"EVAL", trap.script.source.encode()
                        if not trap.holds_reply:
                            trap.hold()
                        in_flight.append(trap)
                    server.sendall(hiredis.pack_command(tuple(command)))
        shut(server, how=socket.SHUT_WR)

    def _pass_replies(self, server, client, in_flight):
        with suppress(OSError):
            while data := server.recv(65536):
                if in_flight:
                    (trap := in_flight.pop()).answered.set()
                    if trap.holds_reply:
                        trap.hold()
                client.sendall(data)
        shut(client, server)


def shut(*sockets, how=socket.SHUT_RDWR):
    for end in sockets:
        with suppress(OSError):
            end.shutdown(how)


def in_background(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
