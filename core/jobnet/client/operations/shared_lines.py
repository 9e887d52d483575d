"""Operations that show who holds a resource or runs in a host group, and who waits for it. They need no manager."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from jobnet.client.operations import lines
from jobnet.client.operations.connection import Connection
from jobnet.client.snapshot import Snapshot
from jobnet.errors import NotFound
from jobnet.model.nodes import Node
from jobnet.model.records import ManagerSettings
from jobnet.model.states import State
from jobnet.model.times import instant
from jobnet.text import quoted, suggestion


class ResourceStatus(Struct):
    resource: str
    size: int
    holding: int
    waiting: int


class JobInLine(Struct):
    run: str
    name: str
    date: str
    path: str
    state: State
    host: str | None
    class_name: str | None
    priority: int
    since: datetime | None


class Line(Struct):
    """All projects share it, so a job that the caller may not see keeps its place, as None."""

    holding: int
    waiting: int
    holders: list[JobInLine | None]
    waiters: list[JobInLine | None]
    """The next to go is first. Both lists end after as many as were asked for."""
    size: int | None = None
    """A resource's."""


class LineOperations:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def resources(self) -> list[ResourceStatus]:
        sizes = self._settings().resources
        found = lines.at_resources(lines.runs_in_lines(self._connection), sizes) if sizes else {}
        return [ResourceStatus(name, sizes[name], *map(len, found[name])) for name in sorted(sizes)]

    def of_resource(self, name: str, most: int) -> Line:
        sizes = self._settings().resources
        _require_known("resource", name, sizes)
        return self._line(lines.at_resources(lines.runs_in_lines(self._connection), [name])[name], most, sizes[name])

    def of_group(self, name: str, most: int) -> Line:
        """A job may pass one ahead of it that needs another class."""
        _require_known("host group", name, self._settings().host_groups)
        return self._line(lines.at_group(lines.runs_in_lines(self._connection), name), most)

    def _settings(self) -> ManagerSettings:
        return self._connection.runs.manager()[1] or ManagerSettings("")

    def _line(self, users: lines.Users, most: int, size: int | None = None) -> Line:
        holders, waiters = ([self._shown(*user) for user in some[:most]] for some in users)
        return Line(len(users.holders), len(users.waiters), holders, waiters, size)

    def _shown(self, snapshot: Snapshot, job: Node) -> JobInLine | None:
        run, record = snapshot.run, snapshot.record(job)
        if not self._connection.caller.sees(run.project):
            return None
        since = instant(record.started_at or record.sent_at or record.awaits_member_since or record.queued_at)
        where = record.host, record.class_name
        return JobInLine(run.id, run.name, run.date, job.path, record.state, *where, snapshot.priority(job), since)


def _require_known(kind: str, name: str, known: Iterable[str]) -> None:
    if name not in (names := list(known)):
        raise NotFound(f"The manager defines no {kind} {quoted(name)}.{suggestion(name, names)}")
