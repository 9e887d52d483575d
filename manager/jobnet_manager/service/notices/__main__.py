"""The notice worker, which the leading manager starts. On any trouble it exits, and the manager starts another."""

import json
import logging
import os
import threading
from collections.abc import Callable

from jobnet.broker.manager.notice_queue import NoticeQueue
from jobnet.broker.stores.notices import NoticeStore
from jobnet.broker.stores.runs import RunStore
from jobnet.broker.transport.address import Address, find_url
from jobnet.broker.transport.connection import Broker
from jobnet.command_line import log_to_stderr
from jobnet.errors import BrokerError
from jobnet.log import log
from jobnet_manager.service.notices.delivery import Courier
from jobnet_manager.service.notices.supervisor import CHANNELS_VARIABLE

_PAUSES_S = [2**power for power in range(14)]  # Four and a half hours in all.


def _feed(broker: Broker, queue: NoticeQueue) -> None:
    """Until another manager leads: a frozen one cannot stop its worker."""
    notices, runs, position = NoticeStore(broker), RunStore(broker), "0"
    own_manager, _ = runs.manager()
    while runs.manager()[0] in (own_manager, None):
        for entry, notice in notices.after(position, 1000):
            queue.take(entry, notice.channel)
            position = entry
        queue.queue_due_tries()


def _or_exit(duty: Callable[[], None]) -> None:
    try:
        duty()
    except Exception as error:  # Only our own messages are known to hold no URL.
        log.warning("Stopping: %s", error if isinstance(error, BrokerError) else type(error).__name__)
    os._exit(1)


def main() -> None:
    log_to_stderr("notices")
    logging.root.addHandler(logging.NullHandler())  # Else RQ logs tracebacks, and apprise parts of URLs.
    urls = json.loads(os.environ.pop(CHANNELS_VARIABLE))
    broker = Broker(Address.parse(find_url()))
    queue = NoticeQueue(broker.address, urls, _PAUSES_S)
    threading.Thread(target=_or_exit, args=[lambda: _feed(broker, queue)]).start()
    _or_exit(lambda: queue.work(Courier(broker, urls).deliver))


main()
