"""The keys of a cluster file: a manager's file, with an agent's file for each of several hosts."""

from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr, ValidationInfo, field_validator

from jobnet.files.agent_file import AgentFile
from jobnet.files.fields import HostName, Name
from jobnet.files.manager_file import ManagerFile, refuse_respelled
from jobnet.model.confinement import Allowance
from jobnet.text import quoted, suggestion


class ClusterFile(ManagerFile):
    """A cluster for `jobnet try`, `up`, `check` and `simulate`."""

    hosts: dict[HostName, AgentFile]
    """Each host's name, with its agent's configuration."""
    local: HostName | None = None
    """Where jobs with no host of their own run. Default: the first host."""

    @property
    def local_host(self) -> str:
        return self.local or next(iter(self.hosts))

    def allowance(self, project: str, source: Path) -> Allowance:
        """`source` is the file that these keys are from."""
        secrets = {name: host.secret_files(source) for name, host in self.hosts.items()}
        return Allowance(project, self.confinements().get(project), secrets)

    @field_validator("hosts", mode="before")
    @classmethod
    def _distinct_hosts(cls, hosts: Any) -> Any:
        if isinstance(hosts, dict):
            if not hosts:
                raise ValueError("is empty. Name at least one host.")
            refuse_respelled(hosts, "host")
        return hosts

    @field_validator("hosts")
    @classmethod
    def _hosts_fit_groups(cls, hosts: dict[str, AgentFile], info: ValidationInfo) -> dict[str, AgentFile]:
        for group, members in info.data.get("groups", {}).items():
            if group in hosts:
                raise ValueError(
                    f"has {quoted(group)}, which is also in `groups`. "
                    "A name is a host or a group, never both: rename one."
                )
            for name in (member for member in members if member not in hosts):
                fix = suggestion(name, hosts) or " Add it, or take it out of the group."
                raise ValueError(f"lacks {quoted(name)}, a member of the group {quoted(group)}.{fix}")
        return hosts

    @field_validator("local")
    @classmethod
    def _local_is_a_host(cls, local: str | None, info: ValidationInfo) -> str | None:
        hosts = info.data.get("hosts")
        if local and hosts and local not in hosts:
            raise ValueError(f"names {quoted(local)}, which is not in `hosts`.{suggestion(local, hosts)}")
        return local


class ClusterFileForAgent(ClusterFile):
    """A cluster file as an agent reads it. Checking a channel's URL takes apprise, which an agent's host lacks."""

    channels: dict[Name, SecretStr] = Field(default_factory=dict)
