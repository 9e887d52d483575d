"""Hosts that speak the real protocol and skip the spawn, so that one machine can hold a thousand.

Each is a thread with the agent's own rules, and so its connections, heartbeats and comparing of books. In place of
the keeper, every job exits with 0 at once.
"""

import multiprocessing
import select
import threading
import time
from contextlib import closing, contextmanager

from jobnet.broker.agent.session import HostSession
from jobnet.broker.stores.output import serve_output
from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from jobnet.model.admission import Limits
from jobnet.model.messages import Ended
from jobnet_agent.link.messages import Checkpoint, Hello, Ping, Spawn, Status
from jobnet_agent.rules.attachment import Attachment
from jobnet_agent.rules.config import HostConfig
from jobnet_agent.rules.keeper_view import KeeperView
from jobnet_agent.service.inbox_reader import InboxReader
from tests.support.waiting import eventually

_HOSTS_TO_A_PROCESS = 250  # `select` takes no descriptor past 1,023, and a host has three.


class _NoJournal:
    trouble = ""

    def known(self, attempts):
        return set()


def _now_ms():
    return int(time.monotonic() * 1000)


def _serve(url, host, slots):
    def answer(messages):
        for message in messages:
            if isinstance(message, Spawn):
                keeper.hear(Status(Ended(message.attempt.id, exit_code=0, ran_ms=0), _now_ms()))
            elif isinstance(message, Ping | Checkpoint):
                keeper.hear(message)

    broker, keeper = Broker(Address.parse(url)), KeeperView(answer)
    session = HostSession(broker, host)
    keeper.hear(Hello({}))
    threading.Thread(target=serve_output, args=(broker, host, None)).start()
    session.attach(host, host, {})
    attachment = Attachment(session, keeper, None, _NoJournal(), _now_ms)
    attachment.configure(HostConfig({"": Limits(slots)}, [], None))
    with closing(InboxReader(session, attachment.reconcile())) as inbox:
        while True:
            if not attachment.undecided:
                inbox.read_on()
            select.select(inbox.descriptors, [], [], attachment.idle_ms() / 1000)
            attachment.step(inbox.take())


def _serve_all(url, hosts, slots):
    for host in hosts:
        threading.Thread(target=_serve, args=(url, host, slots)).start()
        time.sleep(1 / _HOSTS_TO_A_PROCESS)  # Real hosts' heartbeats are spread over the second.


@contextmanager
def stand_ins(cluster, hosts, slots, to_a_process=_HOSTS_TO_A_PROCESS):
    shares = [hosts[first : first + to_a_process] for first in range(0, len(hosts), to_a_process)]
    processes = [multiprocessing.Process(target=_serve_all, args=(cluster.url, share, slots)) for share in shares]
    try:
        for process in processes:
            process.start()
        eventually(lambda: set(hosts) <= {host.host for host in cluster.client.hosts() if host.online})
        yield
    finally:
        for process in processes:
            process.kill()
