"""Operations that answer questions about runs. None needs a manager."""

from itertools import islice

from jobnet.client.history import ActionEntry, AttemptEntry, run_history
from jobnet.client.operations.connection import Connection
from jobnet.client.operations.records import RecordOperations
from jobnet.client.operations.why import Why
from jobnet.client.snapshot import Snapshot
from jobnet.client.status import Explanation, RunFilter, RunSummary
from jobnet.model.states import ENDED


class RunOperations:
    def __init__(self, connection: Connection, records: RecordOperations) -> None:
        self._connection, self._records = connection, records

    def find(self, wanted: RunFilter, limit: int | None = None) -> list[RunSummary]:
        """The runs that match, newest first."""
        matching = filter(wanted.matches, self._connection.runs.newest_first())
        return [RunSummary.of(record) for record in islice(matching, limit)]

    def live(self) -> list[RunSummary]:
        """The runs that have not ended, oldest first. Unlike `find`, this does not read through history."""
        return [RunSummary.of(record) for record in self._connection.runs.open() if record.state not in ENDED]

    def explain(self, run: str, path: str = "") -> Explanation:
        """The lines of `jobnet why`, with the state and the reason that they are about."""
        snapshot = Snapshot(self._records, run)
        node = snapshot.root.locate(path)
        lines = Why(snapshot, self._connection).lines(node)
        return Explanation(run, node.path, snapshot.record(node).state, *snapshot.explain(node), lines)

    def history(self, run: str) -> list[AttemptEntry | ActionEntry]:
        return run_history(Snapshot(self._records, run), self._records.history(run))
