"""Reading the agent's file. That always happens in a child, so that the agent stays small."""

import select
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jobnet.errors import InputError, JobnetError
from jobnet.log import log
from jobnet.text import suggestion
from jobnet_agent.rules.config import HostConfig
from jobnet_agent.service.child_call import ChildCall

_MOST_S = 30


class Rereading:
    """Reads the file again on request, while the agent's loop goes on."""

    def __init__(self, read: Callable[[], HostConfig]) -> None:
        self._read = read
        self._call: ChildCall[HostConfig] | None = None
        self.is_wanted = False
        """Set this for a reading that begins after any that is under way."""

    @property
    def descriptors(self) -> list[int]:
        """Readable when there is something to `take`."""
        return [self._call.descriptor] if self._call else []

    def take(self) -> HostConfig | None:
        """The file's content, if a reading has just found it good."""
        config = None
        if (call := self._call) and select.select(self.descriptors, [], [], 0)[0]:
            self._call = None
            with _logging_refusal():
                config = call.result()
        if self.is_wanted and not self._call:
            self.is_wanted = False
            with _logging_refusal():
                self._call = ChildCall(self._read, _MOST_S)
        return config


@contextmanager
def _logging_refusal() -> Iterator[None]:
    try:
        yield
    except JobnetError as error:
        log.error("The configuration stays as it was. %s", error)


def read_config(host: str, config: Path | None, cluster: Path | None) -> HostConfig:
    """From the host's own file or from a cluster file. With neither, the defaults."""
    from jobnet.files.agent_file import AgentFile
    from jobnet.files.validation import load

    if not cluster:
        own = load(AgentFile, config) if config else AgentFile()
    elif config:
        raise InputError("Pass --config or --cluster, not both.")
    else:
        from jobnet.files.cluster_file import ClusterFileForAgent

        hosts = load(ClusterFileForAgent, cluster).hosts
        if host not in hosts:
            raise InputError(f"{cluster} has no host {host}.{suggestion(host, hosts) or ' Add it to `hosts`.'}")
        own = hosts[host]
    return HostConfig(own.limits(), own.users, own.max_output, own.secret_files(cluster or config or Path()))
