"""Ordinary agents, run in the background and found again by their state folders."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from jobnet.broker.stores.hosts import HostStatus, HostStore
from jobnet.environment import given_environment
from jobnet.errors import JobnetError
from jobnet.files.agent_file import AgentFile
from jobnet.files.validation import load
from jobnet_agent.jp1 import config_folder
from jobnet_agent.state import migrations
from jobnet_agent.state.folder import StateFolder

_PATIENCE_S = 60


@dataclass
class Daemon:
    host: str
    _child: subprocess.Popen[bytes] | None = None
    _log_start: int = 0

    @property
    def folder(self) -> StateFolder:
        """The default of `jobnet-agent`, so that either way of starting takes over the other's jobs."""
        return StateFolder(platformdirs.user_state_path("jobnet") / self.host)

    @property
    def log(self) -> Path:
        return self.folder.path / "agent.log"

    def pid(self) -> int | None:
        """A number left by a dead agent may be another process's by now, so only one with the lock open counts."""
        lock = self.folder.agent_lock
        with suppress(OSError):
            if named := re.match(rb"process (\d+) ", lock.read_bytes()):
                for descriptor in Path(f"/proc/{int(named[1])}/fd").iterdir():
                    with suppress(OSError):
                        if descriptor.samefile(lock):
                            return int(named[1])
        return None

    def serves(self, status: HostStatus | None) -> bool:
        """The broker still shows an agent that has just crashed as online, so the process must match too."""
        return bool(status and status.online and (status.agent or "").startswith(f"process {self.pid()} "))

    def config_options(self) -> list[str]:
        if not (file := config_folder.file_of(self.host)).exists():
            return []
        load(AgentFile, file)
        return ["--config", str(file)]

    def start(self, broker_url: str) -> None:
        """The URL goes in the environment, where other users cannot read it."""
        migrations.prepare(self.folder)
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "jobnet_agent", f"--host={self.host}", *self.config_options()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=given_environment() | {"JOBNET_BROKER": broker_url},
                start_new_session=True,
            )

    def await_online(self, hosts: HostStore) -> None:
        give_up = time.monotonic() + _PATIENCE_S
        while not self.serves(hosts.describe(self.host)):
            if self._child and self._child.poll() is not None:
                said = self.log.read_bytes()[self._log_start :].decode(errors="replace").strip()
                raise JobnetError(f"The agent for {self.host} did not start:\n{said[-2000:]}")
            if time.monotonic() > give_up:
                raise JobnetError(f"The agent for {self.host} is not online after {_PATIENCE_S} s. See {self.log}.")
            time.sleep(0.05)

    def stop(self) -> bool:
        """Returns once it has ended. False if it was not running."""
        if (pid := self.pid()) is None:
            return False
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
        give_up = time.monotonic() + _PATIENCE_S
        while self.pid() == pid:
            if time.monotonic() > give_up:
                raise JobnetError(f"The agent for {self.host} (process {pid}) has not stopped after {_PATIENCE_S} s.")
            time.sleep(0.05)
        return True


def start_all(daemons: Sequence[Daemon], broker_url: str) -> None:
    """None starts unless every file is good."""
    for daemon in daemons:
        daemon.config_options()
    for daemon in daemons:
        daemon.start(broker_url)
