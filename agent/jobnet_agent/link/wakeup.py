"""Where the agent's loop and the keeper's sleep, until the link, a signal or a thread has something for them."""

import os
import select
import signal
from contextlib import suppress
from typing import Any

from jobnet_agent.link.connection import Link


class Wakeup:
    def __init__(self, *signals: signal.Signals) -> None:
        """These signals get a handler and not SIG_IGN, which jobs would inherit."""
        self._read, self._write = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self.signals: set[int] = set()
        """Received, and not yet taken out by whoever acts on them."""
        signal.set_wakeup_fd(self._write, warn_on_full_buffer=False)
        for number in signals:
            signal.signal(number, lambda received, _: self.signals.add(received))

    def wake(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._write, b"\0")

    def wait(self, link: Link[Any, Any], timeout: float | None, *others: int) -> bool:
        """True if the link has something to read. The wait also ends when one of the others has."""
        link.flush()
        links = [link.fileno()] if link.is_open else []
        readable, _, _ = select.select([self._read, *links, *others], links if link.has_unsent else [], [], timeout)
        if self._read in readable:
            os.read(self._read, 65536)
        return bool(links) and links[0] in readable
