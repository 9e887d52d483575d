"""All that can be asked of a cluster, in one group for each subject.

An operation is a public method of a group. It takes and gives plain values that msgspec can encode, or an iterator
of them, and it checks its own arguments. It reads no file of the caller's and prints nothing. So it means the same
wherever it is carried out, and another transport need only offer the same groups.

A new operation goes in the group of its subject, and a new subject gets a file and a line in `Operations`. The
command line and the web page call the `Client` method if there is one, and else `client.operations.GROUP.NAME(...)`.
`Client` has a method only where docs/python.md promises one, or the caller's machine has work of its own to do.
"""

from copy import copy
from typing import TYPE_CHECKING

from jobnet.client.operations.cluster import ClusterOperations
from jobnet.client.operations.connection import Connection
from jobnet.client.operations.health import HealthOperations
from jobnet.client.operations.host_groups import HostGroupOperations
from jobnet.client.operations.hosts import HostOperations
from jobnet.client.operations.jobs import JobOperations
from jobnet.client.operations.orders import OrderOperations
from jobnet.client.operations.output import OutputOperations
from jobnet.client.operations.purges import PurgeOperations
from jobnet.client.operations.records import RecordOperations
from jobnet.client.operations.runs import RunOperations
from jobnet.client.operations.submissions import SubmissionOperations

if TYPE_CHECKING:
    from jobnet.client.operations.dates import DateOperations
    from jobnet.client.operations.deploys import DeployOperations
    from jobnet.client.operations.outlook import OutlookOperations
    from jobnet.client.operations.schedules import ScheduleOperations


class Operations:
    """The operations of one caller, carried out on the broker. `by` is the name that histories record."""

    def __init__(self, connection: Connection, by: str) -> None:
        self._connection, self.by = connection, by
        self.cluster = ClusterOperations(connection, by)
        self.health = HealthOperations(connection)
        self.hosts = HostOperations(connection)
        self.host_groups = HostGroupOperations(connection)
        self.output = OutputOperations(connection)
        self.records = RecordOperations(connection)
        self.runs = RunOperations(connection, self.records)
        self.jobs = JobOperations(connection, self.records)
        self.orders = OrderOperations(connection, self.records, by)
        self.purges = PurgeOperations(connection, by)
        self.submissions = SubmissionOperations(connection, by)

    @property
    def schedules(self) -> "ScheduleOperations":
        from jobnet.client.operations.schedules import ScheduleOperations  # The cron library is slow to import.

        return ScheduleOperations(self._connection, self.submissions, self.by)

    @property
    def dates(self) -> "DateOperations":
        from jobnet.client.operations.dates import DateOperations  # It needs the cron library too.

        return DateOperations(self._connection, self.submissions, self.by)

    @property
    def deploys(self) -> "DeployOperations":
        from jobnet.client.operations.deploys import DeployOperations  # Few commands need all that it imports.

        return DeployOperations(self._connection, self.submissions, self.by)

    @property
    def outlook(self) -> "OutlookOperations":
        from jobnet.client.operations.outlook import OutlookOperations  # Only `jobnet plan` needs all that it imports.

        return OutlookOperations(self._connection)

    def acting_as(self, by: str) -> "Operations":
        """The same for another caller. The two share sockets, and each checks the broker's format for itself."""
        return Operations(copy(self._connection), by)

    def close(self) -> None:
        self._connection.close()
