"""A cluster that leaves nothing behind: the embedded broker, a manager and one agent for each host."""

import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from jobnet.broker.embedded import embedded_broker
from jobnet.client import Client
from jobnet.command_line import host_or_this_machine
from jobnet.files.cluster_file import ClusterFile
from jobnet.files.validation import load
from jobnet_manager.local.processes import await_ready, is_serving, python_service, require_running, stop_together

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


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
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jobnet-")))
        url = stack.enter_context(embedded_broker(folder))
        services = [python_service("manager", "jobnet_manager", ["manager", *shared], url)]
        for position, host in enumerate(hosts):
            arguments = [f"--host={host}", "--state-dir", folder / str(position), *shared]
            services.append(python_service(f"agent of {host}", "jobnet_agent", arguments, url))
        stack.callback(stop_together, services)
        stack.callback(_ignore_stop_signals)
        for position, service in enumerate(services):
            service.log = stack.enter_context((folder / f"{position}.log").open("wb"))
            service.start()
        client = stack.enter_context(Client(url))
        await_ready(services, lambda: is_serving(client, hosts))
        yield Throwaway(client, url, lambda: require_running(services))


def _ignore_stop_signals() -> None:
    """A second Ctrl-C must not cut the cleaning short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
