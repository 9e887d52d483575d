"""The manager and the agents of a cluster on this machine, which `up`, `try` and `demo` all start alike."""

from collections.abc import Callable
from pathlib import Path

from jobnet.client import Client
from jobnet.command_line import host_or_this_machine
from jobnet.files.cluster_file import ClusterFile
from jobnet.files.validation import load
from jobnet_manager.processes import python_service


class ClusterServices:
    """A manager, and an agent for each host of the cluster file. With no file, one host has this machine's name."""

    def __init__(self, cluster: Path | None, url: str, state_folder: Callable[[str], Path], *options: str) -> None:
        """`state_folder` gives one for each name. `options` go to the manager and to every agent."""
        self.hosts = list(load(ClusterFile, cluster).hosts) if cluster else [host_or_this_machine(None)]
        shared = [*options, f"--cluster={cluster}"] if cluster else options
        own = {host: [f"--host={host}", f"--state-dir={state_folder('host-' + host)}"] for host in self.hosts}
        self.agents = [python_service(f"agent of {host}", "jobnet_agent", [*own[host], *shared], url) for host in own]
        manager = ["manager", f"--state-dir={state_folder('manager')}", *shared]
        self.all = [python_service("manager", "jobnet_manager", manager, url), *self.agents]

    def are_serving(self, client: Client) -> bool:
        return client.manager() is not None and {host.host for host in client.hosts() if host.online} >= {*self.hosts}
