"""A cluster that leaves nothing behind: the embedded broker, a manager and one agent for each host."""

import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from jobnet.broker.transport.embedded import embedded_broker
from jobnet.client import Client
from jobnet.command_line import host_or_this_machine
from jobnet.files.cluster_file import ClusterFile
from jobnet.files.validation import load
from jobnet_manager.processes import await_ready, is_serving, python_service, require_running, stop_together


class Throwaway(NamedTuple):
    client: Client
    url: str
    check: Callable[[], None]
    """Raises if one of its services has stopped."""


@contextmanager
def throwaway_cluster(cluster: Path | None) -> Iterator[Throwaway]:
    """Without a cluster file, one host with this machine's name."""
    hosts = list(load(ClusterFile, cluster).hosts) if cluster else [host_or_this_machine(None)]
    shared: list[str | Path] = ["--throwaway", "--cluster", cluster] if cluster else ["--throwaway"]
    interruptions = _Interruptions()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jobnet-")))
        url = stack.enter_context(embedded_broker(folder))
        services = [python_service("manager", "jobnet_manager", ["manager", *shared], url)]
        for position, host in enumerate(hosts):
            arguments = [f"--host={host}", "--state-dir", folder / str(position), *shared]
            services.append(python_service(f"agent of {host}", "jobnet_agent", arguments, url))
        stack.callback(stop_together, services)
        for position, service in enumerate(services):
            service.log = stack.enter_context((folder / f"{position}.log").open("wb"))
            service.start()
        client = stack.enter_context(Client(url))
        with interruptions.allowed():
            await_ready(services, lambda: is_serving(client, hosts))
            yield Throwaway(client, url, lambda: require_running(services))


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
        """The first one raises KeyboardInterrupt in here, even if it came before."""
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
