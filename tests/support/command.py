"""A `jobnet` command that goes on while the test does other things."""

import fcntl
import os
import struct
import subprocess
import termios
from contextlib import contextmanager, suppress

from tests.support import by_server
from tests.support.processes import BIN, Service, clean_environment


@contextmanager
def in_background(folder, *arguments, env=None):
    """Its output and errors are in `.log`."""
    env = by_server.environment(arguments, env or {})
    command = Service([BIN / "jobnet", *arguments], folder / f"{arguments[0]}.log", env, folder).start()
    try:
        yield command
    finally:
        if command.is_alive:
            command.stop()
    assert "Traceback" not in command.log


def on_terminal(*arguments, env):
    """What it writes to a terminal of 80 by 24, piece by piece."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    environment = clean_environment(TERM="xterm", COLUMNS="", LINES="", **by_server.environment(arguments, env))
    process = subprocess.Popen(
        [BIN / "jobnet", *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    )
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as screen, suppress(OSError):  # EIO, once the command has ended.
        while written := screen.read(65536):
            yield written
    assert process.wait() in (0, 1)
