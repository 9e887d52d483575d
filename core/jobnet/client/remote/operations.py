"""What stands in for `Operations` on a client that has a server. A new operation needs no code here."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from jobnet.client.operations.rights import RIGHTS
from jobnet.client.remote import wire
from jobnet.client.remote.logins import ServerLogin
from jobnet.client.remote.server import Server
from jobnet.errors import InputError
from jobnet.model.access import Caller
from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord

_GROUPS = {name.partition(".")[0] for name in RIGHTS}


def connect(login: ServerLogin) -> tuple[Server, "RemoteOperations"]:
    return (server := Server(login)), RemoteOperations(server)


class RemoteOperations:
    """It has each group in the table of rights, and each of those has its rows as methods."""

    def __init__(self, server: Server) -> None:
        self.close = server.close
        self.records = _Records(server, "records")
        self._server = server

    def __getattr__(self, group: str) -> "_Group":
        if group not in _GROUPS:
            raise AttributeError(f"{group} is not a group of operations.")
        return _Group(self._server, group)

    @cached_property
    def caller(self) -> Caller:
        found: Caller = self.tokens.caller()
        return found

    @property
    def by(self) -> str:
        return self.caller.name

    def acting_as(self, caller: object) -> None:
        raise InputError("Through a server, a client acts as its token and as no one else.")


class _Group:
    def __init__(self, server: Server, name: str) -> None:
        self._server, self._name = server, name

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or f"{self._name}.{name}" not in RIGHTS:
            raise AttributeError(f"{name} is not an operation, as it has no row in rights.py.")
        return partial(self._call, name)

    def _call(self, name: str, /, *positional: object, **named: object) -> Any:
        operation = wire.find_operation(f"{self._name}.{name}")
        values = self._server.call(operation, operation.encode_arguments(positional, named))
        if operation.is_stream:
            return values
        [result] = values
        return result


class _Records(_Group):
    """Keeps the last plan on this side too, as a live view asks for it in every frame."""

    _last_plan: tuple[tuple[str, int, int], Plan] | None = None

    def plan(self, run: RunRecord) -> Plan:
        which, kept = (run.id, run.submitted_at, run.rerun_at), self._last_plan
        if not kept or kept[0] != which:
            self._last_plan = kept = which, self._call("plan", run)
        return kept[1]
