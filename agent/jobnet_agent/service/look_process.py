"""The process that touches awaited files on the agent's behalf.

A thread that waits for a dead mount can keep its process from ending, even after KILL. An agent with such a thread
would keep its state folder's lock, and no other could take its place.
"""

import marshal
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, NamedTuple

from jobnet_agent.keeper.launcher import NotAllowed
from jobnet_agent.service import looking
from jobnet_agent.service.file_rights import file_rights_of
from jobnet_agent.service.mounts import way_to

Seen = dict[bytes, tuple[str, int]]
"""The files that are there, each with its stamp and its `there_since`."""


class Look(NamedTuple):
    folder: bytes
    """From which a relative path counts."""
    path: bytes
    is_pattern: bool
    may_be_written: list[bytes]
    """The files to look for among those that processes are writing."""
    avoided: tuple[bytes, ...]
    """The paths, each with a slash after it, that must not be touched."""
    user: str
    accounts: tuple[str, ...] | None
    """These two are as in `Attempt`."""


class _Avoided(Exception):
    """The look leads to where it would hang."""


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

    def look(self, look: Look, before_touching: looking.Touch) -> tuple[Seen, set[bytes]] | None:
        """The files, and those that are being written. None if the look leads through a path that is avoided.

        Raises as `file_rights_of` does.
        """
        _send(self._requests, tuple(look))
        while isinstance(reply := marshal.load(self._replies), bytes):
            before_touching(reply)
        if isinstance(reply, list):
            is_forbidden, why = reply
            raise (NotAllowed if is_forbidden else ValueError)(why)
        found: tuple[Seen, set[bytes]] | None = reply
        return found

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._requests.close()
        self._replies.close()
        self._process.wait()


def _send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(marshal.dumps(message))
    pipe.flush()


def _look(look: Look) -> tuple[Seen, set[bytes]] | list[bool | str] | None:
    def touch(path: bytes) -> None:
        for step in way_to(path):
            if (step + b"/").startswith(look.avoided):
                raise _Avoided
            _send(sys.stdout.buffer, step)

    try:
        writing = looking.being_written(look.may_be_written, touch)
        with file_rights_of(look.user, look.accounts):
            found = _matches(look, touch) if look.is_pattern else _exact(look, touch)
            return {path: (looking.stamp_of(status), looking.there_since(status)) for path, status in found}, writing
    except _Avoided:
        return None
    except ValueError as error:
        return [isinstance(error, NotAllowed), str(error)]


def _exact(look: Look, touch: looking.Touch) -> Iterator[tuple[bytes, os.stat_result]]:
    with suppress(OSError):
        touch(path := os.path.join(look.folder, look.path))  # noqa: PTH118
        yield path, os.stat(path)  # noqa: PTH116


def _matches(look: Look, touch: looking.Touch) -> Iterator[tuple[bytes, os.stat_result]]:
    """As in a shell, a folder that cannot be read has no files."""
    base, between, last = looking.split_pattern(look.path, look.folder)
    if not base.startswith(b"/"):  # Not by getcwd, which raises once the agent's folder is deleted.
        base = os.path.join(os.readlink(b"/proc/self/cwd"), base)  # noqa: PTH115, PTH118
    for folder in looking.folders_in(base, between, touch, on_error=lambda *_: None):
        with suppress(OSError):
            for count, entry in enumerate(list(looking.entries_in(folder, last, touch))):
                if entry.is_symlink() or not count % looking.FILES_A_TOUCH:
                    touch(entry.path)
                with suppress(OSError):
                    if status := looking.regular_file(entry.path):
                        yield entry.path, status


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):
        _send(sys.stdout.buffer, None)
        while True:
            _send(sys.stdout.buffer, _look(Look(*marshal.load(sys.stdin.buffer))))
