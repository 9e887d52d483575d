"""Operations that show and steer hosts. None needs a manager."""

from jobnet.broker.stores.credentials import Login, issue_login
from jobnet.broker.stores.hosts import HostStatus
from jobnet.client.operations.connection import Connection
from jobnet.errors import InputError, NotFound, as_input_error
from jobnet.model.admission import MAX_LIMIT, Limits
from jobnet.model.messages import Refusal
from jobnet.model.placement import NO_CLASS, host_name
from jobnet.text import listed, quoted, suggestion


class HostOperations:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def all(self) -> list[HostStatus]:
        return self._connection.hosts.all()

    def get(self, host: str) -> HostStatus:
        with as_input_error():
            name = host_name(host)
        if status := self._connection.hosts.describe(name):
            return status
        known = [status.host for status in self.all()]
        fix = suggestion(name, known) or (f" The hosts are {listed(known, 10)}." if known else "")
        raise NotFound(f"No agent has ever served a host named {name}.{fix}")

    def limit(self, host: str, class_name: str | None, limits: Limits, reset: bool) -> HostStatus:
        """Change the limits that are given or, with `reset`, go back to those in the agent's file."""
        status = self.get(host)
        if reset == (limits != Limits()):
            raise InputError("Give --max-running or --max-waiting to change a limit, or --reset alone to undo that.")
        for kind, value in limits._asdict().items():
            if value is not None and (type(value) is not int or not 0 <= value <= MAX_LIMIT):
                raise InputError(f"{kind} must be a whole number from 0 to {MAX_LIMIT}, not {value}.")
        name = class_name or NO_CLASS
        if (name and name not in status.classes) or not self._connection.hosts.override(status.host, name, limits):
            fix = suggestion(name, status.classes) or " Add it to the agent's file, and send the agent SIGHUP."
            raise NotFound(f"{status.host} defines no class {quoted(name)}.{fix}")
        return self.get(host)

    def set_drained(self, host: str, drained: bool) -> HostStatus:
        self._connection.hosts.set_drained(self.get(host).host, drained)
        return self.get(host)

    def refusal_counts(self) -> list[tuple[tuple[str, ...], int]]:
        """How many attempts have failed to start, for each host, class and reason."""
        return list(self._connection.hosts.refusal_counts().items())

    def recent_refusals(self) -> list[Refusal]:
        return self._connection.hosts.recent_refusals()

    def issue_login(self, host: str) -> Login:
        """Create or renew the broker login that reaches only this host's keys."""
        with as_input_error():
            name = host_name(host)
        return issue_login(self._connection.unchecked_broker, name)  # It checks the password before the format.
