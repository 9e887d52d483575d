"""The notice worker, which the leading manager starts. On any trouble it exits, and the manager starts another.

Each channel has a thread and a line of its own, so one that hangs holds up no other.
"""

import json
import logging
import os
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from heapq import heappop, heappush
from queue import Empty, SimpleQueue

from jobnet.broker.stores.notices import NoticeStore
from jobnet.broker.stores.runs import RunStore
from jobnet.broker.transport.address import Address, find_url
from jobnet.broker.transport.connection import Broker
from jobnet.command_line import log_to_stderr
from jobnet.errors import BrokerError
from jobnet.log import log
from jobnet_manager.service.notices.delivery import Courier
from jobnet_manager.service.notices.supervisor import CHANNELS_VARIABLE


def _feed(broker: Broker, urls: Mapping[str, str]) -> None:
    """Hand each notice to its channel's thread until another manager leads: a frozen one cannot stop its worker."""
    notices, runs, courier, position = NoticeStore(broker), RunStore(broker), Courier(broker, urls), "0"
    lines: dict[str, SimpleQueue[str]] = {}
    own_manager, _ = runs.manager()
    while runs.manager()[0] in (own_manager, None):
        for entry, notice in notices.after(position, 1000):
            if notice.channel not in lines:
                lines[notice.channel] = line = SimpleQueue[str]()
                threading.Thread(target=_or_exit, args=[partial(_serve_channel, courier, line)]).start()
            lines[notice.channel].put(entry)
            position = entry


def _serve_channel(courier: Courier, line: SimpleQueue[str]) -> None:
    """New notices go first and in order. One that failed waits out its pause without holding them up."""
    pausing: list[tuple[float, str]] = []
    while True:
        try:
            entry = line.get(timeout=max(0, pausing[0][0] - time.monotonic()) if pausing else None)
        except Empty:
            _, entry = heappop(pausing)
        if (pause_s := courier.deliver(entry)) is not None:
            heappush(pausing, (time.monotonic() + pause_s, entry))


def _or_exit(work: Callable[[], None]) -> None:
    try:
        work()
    except Exception as error:  # Only our own messages are known to hold no URL.
        log.warning("Stopping: %s", error if isinstance(error, BrokerError) else type(error).__name__)
    os._exit(1)


def main() -> None:
    log_to_stderr("notices")
    logging.root.addHandler(logging.NullHandler())  # Else apprise logs parts of URLs.
    urls = json.loads(os.environ.pop(CHANNELS_VARIABLE))
    _or_exit(partial(_feed, Broker(Address.parse(find_url())), urls))


main()
