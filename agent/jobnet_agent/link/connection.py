"""One end of the socket between an agent and its keeper. Neither ever blocks on it, so neither can hang the other."""

import socket
from typing import Generic, TypeVar

import msgspec

In = TypeVar("In")
Out = TypeVar("Out")

_READ_BYTES = 64 * 1024  # A larger buffer would be mapped and unmapped at each read.
_READS_AT_ONCE = 4


class Link(Generic[In, Out]):
    """Receives messages of type `In` and sends those of type `Out`, each as a line of JSON."""

    def __init__(self, end: socket.socket, decoder: msgspec.json.Decoder[In]) -> None:
        end.setblocking(False)
        self._socket = end
        self._decoder = decoder
        self._encoder = msgspec.json.Encoder()
        self._incoming = bytearray()
        self._outgoing = bytearray()
        self.is_open = True

    def fileno(self) -> int:
        return self._socket.fileno()

    @property
    def has_unsent(self) -> bool:
        return bool(self._outgoing)

    def send(self, message: Out) -> None:
        """Queue the message. It leaves at the next `flush`."""
        if self.is_open:
            self._encoder.encode_into(message, self._outgoing, -1)
            self._outgoing += b"\n"

    def flush(self) -> None:
        try:
            if self._outgoing:
                del self._outgoing[: self._socket.send(self._outgoing)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self._outgoing.clear()  # `receive` finds the end, after whatever the other side said last.

    def receive(self) -> list[In]:
        for _ in range(_READS_AT_ONCE):
            try:
                data = self._socket.recv(_READ_BYTES)
            except BlockingIOError:
                break
            except ConnectionError:
                data = b""
            if not data:
                self.close()
            self._incoming += data
            if len(data) < _READ_BYTES:
                break
        whole = self._incoming.rfind(b"\n") + 1
        messages = self._decoder.decode_lines(self._incoming[:whole])
        del self._incoming[:whole]
        return messages

    def close(self) -> None:
        self.is_open = False
        self._outgoing.clear()
        self._socket.close()
