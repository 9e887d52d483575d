"""Operations that show host groups, as the manager that led last defines them."""

from msgspec import Struct

from jobnet.broker.stores.host_groups import read_group
from jobnet.client.operations.connection import Connection
from jobnet.model.host_groups import GroupReading, Standing
from jobnet.model.placement import NO_CLASS


class GroupStatus(Struct):
    group: str
    members: dict[str, Standing]
    running: int
    max_running: int
    """These two add up the members that are ready, and count all their jobs, however those came there."""
    is_also_a_host: bool


class HostGroupOperations:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def members(self) -> dict[str, list[str]]:
        settings = self._connection.runs.manager()[1]
        return settings.host_groups if settings else {}

    def read(self, group: str, members: list[str]) -> GroupReading:
        return read_group(self._connection.hosts, group, members, self._connection.broker.time())

    def all(self) -> list[GroupStatus]:
        return [_status(group, self.read(group, members)) for group, members in sorted(self.members().items())]


def _status(group: str, reading: GroupReading) -> GroupStatus:
    loads = [member.loads[NO_CLASS] for member in reading.members.values() if member.serves(NO_CLASS)]
    return GroupStatus(
        group,
        {host: member.standing for host, member in reading.members.items()},
        sum(load.running for load in loads),
        sum(load.max_running for load in loads),
        reading.is_also_a_host,
    )
