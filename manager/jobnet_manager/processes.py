"""Child processes that end with their parent: a local cluster's services, the web page and the notice worker."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from jobnet.environment import given_environment
from jobnet.errors import BrokerAway, JobnetError

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl
_START_S = 60
_STOP_S = 15


@dataclass
class Service:
    """A program to run as a child, with its process once it has been started."""

    name: str
    command: Sequence[str | Path]
    env: dict[str, str] = field(default_factory=dict)
    cwd: Path | None = None
    log: IO[bytes] | None = None
    """Default: this process's standard error."""
    inherits: tuple[int, ...] = ()
    """File descriptors that stay open in the child."""
    process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """The child gets a session of its own, so Ctrl-C reaches only the parent, which stops children in order."""
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            stdout=self.log or sys.stderr,
            stderr=self.log,
            cwd=self.cwd,
            env=given_environment() | self.env,
            pass_fds=self.inherits,
            start_new_session=True,
            preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
        )

    @property
    def exit_status(self) -> int | None:
        return self.process.poll() if self.process else None


def python_service(name: str, package: str, arguments: Sequence[str | Path], broker: str) -> Service:
    """One of our packages, run by this Python. The broker's URL goes in the environment, hidden from other users."""
    return Service(name, [sys.executable, "-P", "-m", package, *arguments], {"JOBNET_BROKER": broker})


def signal_all(services: Sequence[Service], number: int) -> None:
    for service in services:
        if service.process:
            service.process.send_signal(number)


def stop_together(services: Sequence[Service]) -> None:
    signal_all(services, signal.SIGTERM)
    for process in (service.process for service in services if service.process):
        try:
            process.wait(_STOP_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def require_running(services: Sequence[Service]) -> None:
    for service in services:
        if service.exit_status is not None:
            said = Path(service.log.name).read_text(errors="replace")[-2000:] if service.log else "See above."
            raise JobnetError(f"The {service.name} stopped with status {service.exit_status}. {said}")


def await_ready(services: Sequence[Service], is_ready: Callable[[], bool]) -> None:
    give_up = time.monotonic() + _START_S
    while time.monotonic() < give_up:
        require_running(services)
        try:
            if is_ready():
                return
        except BrokerAway:
            pass
        time.sleep(0.05)
    raise JobnetError(f"The cluster was not ready after {_START_S} s.")
