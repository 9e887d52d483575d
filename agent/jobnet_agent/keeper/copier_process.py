"""Starts the copier when a job leaves processes behind, and hands it their pipes."""

import socket
import subprocess
import sys
from contextlib import suppress

from msgspec.json import encode

from jobnet_agent.state.folder import StateFolder


class CopierProcess:
    def __init__(self, folder: StateFolder) -> None:
        self._folder = folder
        self._socket: socket.socket | None = None

    def hand_over(self, attempt: str, pipe: int, max_output: int | None) -> None:
        """Never waits. A copier that has ended or has fallen far behind is left to itself, and a new one is started."""
        message = encode((attempt, max_output))
        if self._socket:
            with suppress(OSError):
                socket.send_fds(self._socket, [message], [pipe])
                return
            self._socket.close()
            self._socket = None
        self._socket = self._start()
        socket.send_fds(self._socket, [message], [pipe])

    def _start(self) -> socket.socket:
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        command = [sys.executable, "-P", "-Xutf8", "-m", "jobnet_agent.keeper.copier", str(self._folder.path)]
        with theirs:
            process = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)
        process.returncode = 0  # The keeper reaps it. This keeps Popen from doing so first.
        ours.setblocking(False)
        return ours
