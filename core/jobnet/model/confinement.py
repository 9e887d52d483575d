"""A *confined* project is one that the manager's file keeps to certain hosts and accounts.

The manager judges all that a job names. A job with no `user` runs as its agent's account, which only its host knows.
So each attempt and watch of such a project carries the allowed accounts, and the host judges that case.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct

from jobnet.model.projects import DEFAULT_PROJECT
from jobnet.model.secret_files import SecretFile, refuse_secrets
from jobnet.model.states import Reason
from jobnet.text import listed, quoted


class Confinement(Struct, frozen=True):
    hosts: tuple[str, ...]
    """Hosts and host groups. A group's members may be reached only through the group, unless they are listed too."""
    users: tuple[str, ...]

    def refusal(self, project: str, host: str | None, user: str, nice: int | None = None) -> str:
        """Why the project may not run such a job, or nothing. `host` is None while it is not yet known."""
        who, fix = f"The project {quoted(project)}", "or add it to the project in the manager's file."
        if host is not None and host not in self.hosts:
            return f"{who} may not use {host}, only {listed(self.hosts, 10) or 'no host'}. Choose another, {fix}"
        if user and user not in self.users:
            allowed = listed(self.users, 10) or "no account"
            return f"{who} may not run as {quoted(user)}, only as {allowed}. Change `user`, {fix}"
        if nice is not None and nice < 0:
            return f"{who} is confined, so it may not have a `nice` of {nice}. Make that 0 or more."
        return ""


class Allowance(NamedTuple):
    """What is known, before a run, of what its project may use."""

    project: str = DEFAULT_PROJECT
    confinement: Confinement | None = None
    secrets: Mapping[str, Mapping[str, SecretFile]] = {}
    """By host. Only a cluster file tells of these."""

    def refuse_secrets(self, names: Iterable[str], host: str) -> tuple[Reason, str] | None:
        files = self.secrets.get(host)
        return None if files is None else refuse_secrets(names, files, self.project, self.confinement is not None)
