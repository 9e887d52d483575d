"""What `jobnet why` says of a restore, and what `jobnet resume` says of the hosts that are still unheard."""

from collections.abc import Iterator

from jobnet.broker.stores.breaks import read_breaks
from jobnet.client.operations.connection import Connection
from jobnet.client.snapshot import Snapshot
from jobnet.model.breaks import about_awaited_members
from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.states import State
from jobnet.text import listed


def about_a_restore(snapshot: Snapshot, record: UnitRecord, connection: Connection) -> Iterator[str]:
    """`record` is of the unit that is the cause."""
    if restore := snapshot.pauses.restore:
        yield restore.in_words()
    elif record.state is State.PENDING and (group := record.host_group) and (settings := connection.runs.manager()[1]):
        members = settings.host_groups.get(group, ())
        if awaited := read_breaks(connection.broker).awaited_members(snapshot.run, members):
            yield about_awaited_members(group, awaited)


def about_a_forgotten_run(run: RunRecord) -> Iterator[str]:
    if run.lost_jobs:
        yield f"To stop its jobs: jobnet kill {run.id}"
    yield f"To go on from the known results: jobnet rerun {run.id} --from FILE"
    if run.state is State.LOST:
        yield f"To close it: jobnet mark {run.id} succeeded --note 'what you found'"


def about_unheard_hosts(connection: Connection) -> str:
    """A sentence to append, if there are any."""
    breaks = read_breaks(connection.broker)
    if not (unheard := sorted(host for host in breaks.heard if not breaks.is_heard(host))):
        return ""
    return f" Not heard since the restore: {listed(unheard)}. What ran or still runs there is not counted yet."
