"""Starts the agent's keeper, and carries messages between that process and the rules."""

import signal
import socket
import subprocess
import sys
from collections.abc import Sequence

import msgspec

from jobnet.errors import JobnetError
from jobnet_agent.link.connection import Link
from jobnet_agent.link.messages import FromKeeper, ToKeeper
from jobnet_agent.rules.keeper_view import KeeperView
from jobnet_agent.service.environment import host_environment
from jobnet_agent.state.folder import StateFolder


class KeeperProcess:
    def __init__(self, folder: StateFolder, max_output: int | None, throwaway: bool) -> None:
        self._folder = folder
        ours, theirs = socket.socketpair()
        environment = host_environment()
        # In UTF-8 mode a command, a path or a value is the same bytes under any locale.
        command = [sys.executable, "-P", "-Xutf8", "-m", "jobnet_agent.keeper", str(folder.path), str(max_output or 0)]
        if throwaway:
            command.append("--throwaway")
        with theirs, folder.keeper_log.open("ab") as errors:
            self._process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=errors, stderr=errors, env=environment, start_new_session=True
            )
        self.link: Link[FromKeeper, ToKeeper] = Link(ours, msgspec.json.Decoder(FromKeeper))
        self.view = KeeperView(self._send)

    def listen(self) -> None:
        for message in self.link.receive():
            self.view.hear(message)
        # A keeper that is killed from outside is replaced, however early that comes.
        if not (self.link.is_open or self.view.is_ready) and self.wait() not in (-signal.SIGKILL, -signal.SIGTERM):
            raise JobnetError(f"The keeper could not start (status {self.wait()}). See {self._folder.keeper_log}.")

    def wait(self) -> int:
        return self._process.wait()

    def _send(self, messages: Sequence[ToKeeper]) -> None:
        for message in messages:
            self.link.send(message)
        self.link.flush()
