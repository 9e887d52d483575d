"""Asking how the cluster itself is."""

from jobnet.client.operations.connection import Connection
from jobnet.model.health import Health


class HealthOperations:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def report(self) -> Health:
        """Whatever needs a person, and the facts. It needs no manager, and works on a full broker."""
        from jobnet.broker.stores.health import HealthStore  # Every command pays for what this module imports.
        from jobnet.model.diagnosis import diagnose

        facts, caller = HealthStore(self._connection.broker).facts(), self._connection.caller
        return diagnose(facts.as_seen_by(caller, self._connection.schedules.names()) if caller.is_limited else facts)
