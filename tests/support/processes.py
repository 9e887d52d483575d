"""Child processes that a test can stop, kill, freeze and start again."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent
CHECKOUT = Path(__file__).parents[2]


def clean_environment(**extra):
    """Without the developer's own jobnet settings."""
    return {name: value for name, value in os.environ.items() if not name.startswith("JOBNET_")} | extra


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Service:
    """All its starts write to one log."""

    def __init__(self, command, log_file, env=None, cwd=None):
        self.command, self.log_file, self.env, self.cwd = [str(part) for part in command], log_file, env or {}, cwd
        self.process = None

    def start(self):
        assert not self.is_alive
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=clean_environment(**self.env),
                cwd=self.cwd,
                start_new_session=True,
            )
        return self

    @property
    def pid(self):
        return self.process.pid

    @property
    def is_alive(self):
        return self.process is not None and self.process.poll() is None

    @property
    def log(self):
        return self.log_file.read_text(errors="replace") if self.log_file.exists() else ""

    def send(self, number):
        self.process.send_signal(number)

    def wait(self, timeout=60):
        return self.process.wait(timeout)

    def stop(self):
        self.send(signal.SIGTERM)
        return self.wait()

    def kill(self):
        if self.process:
            self.process.kill()
            self.wait()

    def freeze(self):
        self.send(signal.SIGSTOP)

    def thaw(self):
        self.send(signal.SIGCONT)
