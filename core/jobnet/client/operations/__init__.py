"""All that can be asked of a cluster, in one group for each subject.

An operation is a public method of a group. It takes and gives plain values that msgspec can encode, or an iterator
of them, and it checks its own arguments. It reads no file of the caller's and prints nothing. So it means the same
wherever it is carried out, and another transport need only offer the same groups.

A new operation goes in the group of its subject and gets a row in `rights.py`. A new subject also gets a file and a
line in `Operations`. The command line and the web page call the `Client` method if there is one, and else
`client.operations.GROUP.NAME(...)`. `Client` has a method only where docs/python.md promises one, or the caller's
machine has work of its own to do.
"""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from jobnet.broker.stores.sessions import SessionStore
from jobnet.broker.stores.tokens import TokenStore
from jobnet.client.operations.audit import AuditOperations
from jobnet.client.operations.auditing import SignIns
from jobnet.client.operations.cluster import ClusterOperations
from jobnet.client.operations.connection import Connection
from jobnet.client.operations.guard import guarded
from jobnet.client.operations.health import HealthOperations
from jobnet.client.operations.host_groups import HostGroupOperations
from jobnet.client.operations.hosts import HostOperations
from jobnet.client.operations.jobs import JobOperations
from jobnet.client.operations.orders import OrderOperations
from jobnet.client.operations.output import OutputOperations
from jobnet.client.operations.purges import PurgeOperations
from jobnet.client.operations.records import RecordOperations
from jobnet.client.operations.runs import RunOperations
from jobnet.client.operations.shared_lines import LineOperations
from jobnet.client.operations.submissions import SubmissionOperations
from jobnet.model.access import Caller

if TYPE_CHECKING:
    from jobnet.client.operations.dates import DateOperations
    from jobnet.client.operations.deploys import DeployOperations
    from jobnet.client.operations.outlook import OutlookOperations
    from jobnet.client.operations.schedules import ScheduleOperations
    from jobnet.client.operations.tokens import TokenOperations


class Operations:
    """The operations of one caller, carried out on the broker as far as `rights.py` allows.

    A name in place of a `Caller` stands for someone who has the broker's password.
    """

    def __init__(self, connection: Connection, caller: Caller | str) -> None:
        self.caller = Caller(caller) if isinstance(caller, str) else caller
        self._connection = connection = connection.for_caller(self.caller)
        self.by = by = self.caller.name
        # Groups call each other unguarded, so that one request is judged and recorded once.
        records, self._submissions = RecordOperations(connection), SubmissionOperations(connection, by)
        self.audit = guarded("audit", AuditOperations(connection), connection)
        self.cluster = guarded("cluster", ClusterOperations(connection, by), connection)
        self.health = guarded("health", HealthOperations(connection), connection)
        self.hosts = guarded("hosts", HostOperations(connection), connection)
        self.host_groups = guarded("host_groups", HostGroupOperations(connection), connection)
        self.shared_lines = guarded("shared_lines", LineOperations(connection), connection)
        self.output = guarded("output", OutputOperations(connection), connection)
        self.records = guarded("records", records, connection)
        self.runs = guarded("runs", RunOperations(connection, records), connection)
        self.jobs = guarded("jobs", JobOperations(connection, records), connection)
        self.orders = guarded("orders", OrderOperations(connection, records, by), connection)
        self.purges = guarded("purges", PurgeOperations(connection, by), connection)
        self.submissions = guarded("submissions", self._submissions, connection)

    @property
    def schedules(self) -> "ScheduleOperations":
        from jobnet.client.operations.schedules import ScheduleOperations  # The cron library is slow to import.

        return guarded("schedules", ScheduleOperations(self._connection, self._submissions, self.by), self._connection)

    @property
    def dates(self) -> "DateOperations":
        from jobnet.client.operations.dates import DateOperations  # It needs the cron library too.

        return guarded("dates", DateOperations(self._connection, self._submissions, self.by), self._connection)

    @property
    def deploys(self) -> "DeployOperations":
        from jobnet.client.operations.deploys import DeployOperations  # Few commands need all that it imports.

        return guarded("deploys", DeployOperations(self._connection, self._submissions, self.by), self._connection)

    @property
    def outlook(self) -> "OutlookOperations":
        from jobnet.client.operations.outlook import OutlookOperations  # Only `jobnet plan` needs all that it imports.

        return guarded("outlook", OutlookOperations(self._connection), self._connection)

    @property
    def tokens(self) -> "TokenOperations":
        from jobnet.client.operations.tokens import TokenOperations  # Few commands need it.

        return guarded("tokens", TokenOperations(self._connection), self._connection)

    @property
    def token_store(self) -> TokenStore:
        """Where the server learns who calls. It is no group of operations, so no caller can reach it."""
        return TokenStore(self._connection.broker)

    @property
    def session_store(self) -> SessionStore:
        """The same for browsers."""
        return SessionStore(self._connection.broker)

    @property
    def broker_url(self) -> str:
        """With its password, for a process that the server starts. No caller can reach this."""
        return self._connection.unchecked_broker.address.url

    @property
    def sign_ins(self) -> SignIns:
        """Where the server records who came. No caller can reach this either."""
        return SignIns(self._connection)

    def acting_as(self, caller: Caller | str) -> "Operations":
        """The same for another caller or, given a name, with these rights under that name. The two share sockets."""
        named = replace(self.caller, name=caller, verified=False) if isinstance(caller, str) else caller
        return Operations(self._connection, named)

    def close(self) -> None:
        self._connection.close()
