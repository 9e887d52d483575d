"""The process that touches awaited files on the agent's behalf.

A thread that waits for a dead mount can keep its process from ending, even after KILL. An agent with such a thread
would keep its state folder's lock, and no other could take its place.
"""

import marshal
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from jobnet_agent.service.mounts import way_to

Seen = tuple[int, int] | None
"""A file's size and its time of change, or None if it is not there."""


class LookProcess:
    """It ends when it is closed or its agent goes, or else as soon after that as its look does."""

    def __init__(self, environment: dict[str, str]) -> None:
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment, start_new_session=True
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        marshal.load(self._replies)  # It is ready, so a slow start is not taken for a look that hangs.

    def look(self, path: bytes, avoided: tuple[bytes, ...], before_touching: Callable[[bytes], None]) -> Seen:
        """A path that leads through one of `avoided` is not looked at, and counts as not there."""
        _send(self._requests, (path, avoided))
        while isinstance(reply := marshal.load(self._replies), bytes):
            before_touching(reply)
        seen: Seen = reply
        return seen

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._requests.close()
        self._replies.close()
        self._process.wait()


def _send(pipe: IO[bytes], message: Seen | bytes | tuple[bytes, tuple[bytes, ...]]) -> None:
    pipe.write(marshal.dumps(message))
    pipe.flush()


def _look(path: bytes, avoided: tuple[bytes, ...]) -> Seen:
    with suppress(OSError):
        for step in way_to(path):
            if (step + b"/").startswith(avoided):
                return None
            _send(sys.stdout.buffer, step)
        stat = os.stat(path)  # noqa: PTH116
        return stat.st_size, stat.st_mtime_ns
    return None


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):
        _send(sys.stdout.buffer, None)
        while True:
            _send(sys.stdout.buffer, _look(*marshal.load(sys.stdin.buffer)))
