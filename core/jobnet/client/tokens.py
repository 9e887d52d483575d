"""`Tokens`, the Python client's way to give people and programs their own access to the server."""

import datetime
from collections.abc import Iterable

from jobnet.client import arguments
from jobnet.client.client import Client
from jobnet.client.operations.tokens import TokenStatus as TokenStatus
from jobnet.errors import InputError
from jobnet.model.access import Role
from jobnet.text import quoted


@arguments.checks_types
class Tokens:
    """A cluster's named tokens. Only an admin of every project may use these methods.

    >>> token = Tokens(Client()).add("sales-ci", "deployer", projects=["sales"], expires="90d")
    """

    def __init__(self, client: Client) -> None:
        self._operations = client.operations.tokens

    def add(
        self,
        name: str,
        role: str,
        *,
        projects: str | Iterable[str] | None = None,
        expires: datetime.timedelta | str | None = None,
    ) -> str:
        """Make a token and return it. It cannot be had again. With `projects`, nothing else exists for its holder."""
        if role not in list(Role):
            raise InputError(f"There is no role {quoted(role)}. The roles are {', '.join(Role)}.")
        limits = None if projects is None else arguments.strings(projects, "`projects`")
        life_ms = None if expires is None else arguments.duration_ms(expires, "`expires`")
        return self._operations.add(name, Role(role), limits, life_ms)

    def all(self) -> list[TokenStatus]:
        """By name, with those that have expired."""
        return self._operations.all()

    def remove(self, name: str) -> None:
        """The token and its sessions stop working at once."""
        self._operations.remove(name)
