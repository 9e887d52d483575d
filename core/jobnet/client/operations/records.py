"""Operations that give the stored pieces of one run, for views that show only a part of a large one."""

import zlib
from collections.abc import Iterator, Sequence
from math import ceil

from jobnet.broker.stores.awaited import StoredFacts
from jobnet.broker.stores.hosts import HostStatus
from jobnet.broker.stores.pauses import read_pauses
from jobnet.client.operations.connection import Connection
from jobnet.client.operations.naming import RunNames
from jobnet.errors import NotFound
from jobnet.model.awaiting import Verdict, Wait
from jobnet.model.pauses import Pauses
from jobnet.model.plan import Plan
from jobnet.model.records import HistoryEntry, RunRecord, StoredList, UnitRecord

_LONGEST_WAIT_S = 4
"""Under the timeout of the broker's socket."""


class RecordOperations:
    """What a `Snapshot` reads from. Only `run` takes a name. The others need the id that it gives."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._last_plan: tuple[tuple[str, int, int], Plan] | None = None

    def run(self, run: str) -> RunRecord:
        return RunNames(self._connection).find(run)

    def await_end(self, run: str, seconds: float) -> RunRecord:
        """The run's record at its end, or after `seconds`, of which it waits at most four."""
        return self._connection.runs.await_end(run, ceil(1000 * min(_LONGEST_WAIT_S, max(0.001, seconds))))

    def plan(self, run: RunRecord) -> Plan:
        """The run's plan. The last one is kept until a rerun, as a live view asks again and again."""
        which, cached = (run.id, run.submitted_at, run.rerun_at), self._last_plan
        if not cached or cached[0] != which:
            try:
                plan = self._connection.runs.plan(run.id)
            except (NotFound, zlib.error):  # A corrected plan may have taken its place between two reads.
                plan = self._connection.runs.plan(run.id)
            self._last_plan = cached = which, plan
        return cached[1]

    def units(self, run: str, indexes: Sequence[int]) -> list[UnitRecord]:
        return self._connection.runs.units(run, indexes)

    def all_units(self, run: str) -> Iterator[dict[int, UnitRecord]]:
        """The records of the units that anything has happened to, by index, some at a time."""
        return self._connection.runs.all_units(run)

    def read_list(self, run: str, stored: StoredList) -> bytes:
        return self._connection.runs.read_list(run, stored)

    def history(self, run: str) -> Iterator[HistoryEntry]:
        """The run's actions and its jobs' earlier attempts, oldest first."""
        return self._connection.runs.history(run)

    def past_attempts(self, run: str, path: str) -> Iterator[UnitRecord]:
        return self._connection.runs.past_attempts(run, path)

    def hosts(self, names: Sequence[str]) -> list[HostStatus | None]:
        """The hosts that units' records name, with None for one that no agent has ever served."""
        found = {status.host: status for status in self._connection.hosts.describe_each(names)}
        return [found.get(name) for name in names]

    def verdict(self, wait: Wait) -> Verdict:
        """How a wait for a jobnet stands now."""
        return StoredFacts(self._connection.broker, self._connection.caller).judge(wait)

    def time(self) -> int:
        return self._connection.broker.time()

    def pauses(self) -> Pauses:
        return read_pauses(self._connection.broker).as_seen_by(self._connection.caller)
