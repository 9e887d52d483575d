"""What an agent and its keeper say to each other, over a socket that neither ever blocks on."""

import socket
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from jobnet.model.messages import Attempt, Ended
from jobnet_agent.journal import Result


class Start(Struct, tag=True):
    """Run it, unless the journal knows it: then say what became of it."""

    job: Attempt


class Stop(Struct, tag=True):
    """If it has not started, it ends like this and never will. If it runs and this says `killed`, kill it."""

    outcome: Ended


class Recall(Struct, tag=True):
    """Say again what became of it."""

    attempt: str


class Checkpoint(Struct, tag=True):
    """Comes back once every order before it is on the disk."""

    stream: str
    entry: bytes


class Hello(Struct, tag=True):
    """The keeper's first word: the class of each attempt that still runs."""

    running: dict[str, str]


class Alive(Struct, tag=True):
    attempt: str
    pid: int | None


class Trouble(Struct, tag=True):
    """A line for the agent's log."""

    message: str


Order = Start | Stop | Recall | Checkpoint
Report = Hello | Alive | Result | Checkpoint | Trouble
In = TypeVar("In")
Out = TypeVar("Out")


class Link(Generic[In, Out]):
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
        """It leaves at the next `flush`."""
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
        try:
            data = self._socket.recv(256 * 1024)
        except BlockingIOError:
            return []
        except ConnectionError:
            data = b""
        if not data:
            self.close()
        self._incoming += data
        whole = self._incoming.rfind(b"\n") + 1
        messages = self._decoder.decode_lines(self._incoming[:whole])
        del self._incoming[:whole]
        return messages

    def close(self) -> None:
        self.is_open = False
        self._outgoing.clear()
        self._socket.close()
