"""Operations that show and steer hosts."""

import time

from jobnet.broker.stores.credentials import Login, hosts_with_logins, issue_login, revoke_login
from jobnet.broker.stores.hosts import HostStatus
from jobnet.broker.stores.retiring import begin_retiring, retiring_hosts
from jobnet.client.operations.connection import Connection
from jobnet.errors import InputError, JobnetError, NotFound, as_input_error
from jobnet.model.admission import MAX_LIMIT, Limits
from jobnet.model.messages import Refusal
from jobnet.model.placement import NO_CLASS, host_name
from jobnet.text import listed, quoted, suggestion

_RETIRING_POLL_S = 0.1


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
        if (settings := self._connection.runs.manager()[1]) and (members := settings.host_groups.get(name)):
            raise NotFound(f"{name} is a group, and this needs one host. Its members are {listed(members, 10)}.")
        known = [status.host for status in self.all()]
        fix = suggestion(name, known) or (f" The hosts are {listed(known, 10)}." if known else "")
        raise NotFound(f"No agent has ever served a host named {name}.{fix}")

    def limit(self, host: str, class_name: str | None, limits: Limits, reset: bool, pin: bool = True) -> HostStatus:
        """Change the limits that are given or, with `reset`, go back to those in the agent's file.

        Without `pin`, a limit that has the given value already is left alone, and so still follows its default.
        """
        status = self.get(host)
        if reset == (limits != Limits()):
            raise InputError("Give --max-running or --max-waiting to change a limit, or --reset alone to undo that.")
        for kind, value in limits._asdict().items():
            if value is not None and (type(value) is not int or not 0 <= value <= MAX_LIMIT):
                raise InputError(f"{kind} must be a whole number from 0 to {MAX_LIMIT}, not {value}.")
        name = class_name or NO_CLASS
        if not pin and not reset and (load := status.load(name)):
            limits = Limits(*(None if new == getattr(load, kind) else new for kind, new in limits._asdict().items()))
            if limits == Limits():
                return status
        if (name and name not in status.classes) or not self._connection.hosts.override(status.host, name, limits):
            fix = suggestion(name, status.classes) or " Add it to the agent's file, and send the agent SIGHUP."
            raise NotFound(f"{status.host} defines no class {quoted(name)}.{fix}")
        return self.get(host)

    def set_drained(self, host: str, drained: bool) -> HostStatus:
        self._connection.hosts.set_drained(self.get(host).host, drained)
        return self.get(host)

    def retire(self, host: str) -> str:
        """Forget an offline host and its login. A manager first ends its jobs, so this waits for one that is up."""
        broker = self._connection.broker
        with as_input_error():
            name = host_name(host)
        # Asked first, as it fails if a server that may hold the login is away. A login can outlast its host's keys.
        is_known = hosts_with_logins(broker, [name]) or name in self._connection.hosts.names()
        settings = self._connection.runs.manager()[1]
        if not is_known and not (settings and any(name in members for members in settings.host_groups.values())):
            self.get(name)
        if not begin_retiring(broker, name):
            raise InputError(f"{name} is online. Drain it with `jobnet drain {name} --wait`, and stop its agent.")
        login = " Its login is removed." if revoke_login(broker, name) else ""
        while name in retiring_hosts(broker):
            if not self._connection.runs.manager()[0]:
                return f"Recorded, but no manager is up. The next one to lead will retire {name}.{login}"
            time.sleep(_RETIRING_POLL_S)
        if name in self._connection.hosts.names():
            raise JobnetError(f"{name} is not retired, because its agent has come back.{login}")
        return f"{name} is retired.{login}"

    def refusal_counts(self) -> list[tuple[tuple[str, ...], int]]:
        """How many attempts have failed to start, for each host, class and reason."""
        return list(self._connection.hosts.refusal_counts().items())

    def recent_refusals(self, host: str | None = None) -> list[Refusal]:
        """The latest 100 of the cluster or of one host, newest first."""
        return self._connection.hosts.recent_refusals(host and self.get(host).host)

    def issue_login(self, host: str) -> Login:
        """Create or renew the broker login that reaches only this host's keys."""
        with as_input_error():
            name = host_name(host)
        return issue_login(self._connection.unchecked_broker, name)  # It checks the password before the format.
