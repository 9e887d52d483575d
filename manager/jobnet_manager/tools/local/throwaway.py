"""A cluster that leaves nothing behind: the embedded broker, a manager and one agent for each host."""

import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from jobnet.broker.transport.embedded import embedded_broker
from jobnet.client import Client
from jobnet_manager.processes import await_ready, require_running, stop_together
from jobnet_manager.tools.local.services import ClusterServices


class ThrowawayCluster(NamedTuple):
    client: Client
    url: str
    check: Callable[[], None]
    """Raises if one of its services has stopped."""


@contextmanager
def throwaway_cluster(cluster: Path | None) -> Iterator[ThrowawayCluster]:
    interruptions = _Interruptions()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jobnet-")))
        url = stack.enter_context(embedded_broker(folder))
        numbers = count()  # A host's name may be "..", or too long for a folder's.
        services = ClusterServices(cluster, url, lambda _: folder / str(next(numbers)), "--throwaway")
        stack.callback(stop_together, services.all)
        for position, service in enumerate(services.all):
            service.log = stack.enter_context((folder / f"{position}.log").open("wb"))
            service.start()
        client = stack.enter_context(Client(url))
        with interruptions.allowed():
            await_ready(services.all, lambda: services.are_serving(client))
            yield ThrowawayCluster(client, url, lambda: require_running(services.all))


class _Interruptions:
    """Ctrl-C and its like, kept from cutting short the start of a process or the cleaning up."""

    def __init__(self) -> None:
        self._came = self._are_allowed = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # As it is under nohup.
            signal.signal(signal.SIGHUP, self._handle)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """Within this block the first signal raises KeyboardInterrupt, even one that came before the block."""
        self._are_allowed = True
        try:
            if self._came:
                self._handle()
            yield
        finally:
            self._are_allowed = False

    def _handle(self, *_: object) -> None:
        self._came = True
        if self._are_allowed:
            self._are_allowed = False
            raise KeyboardInterrupt
