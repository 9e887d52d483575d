"""Operations that answer questions about runs. None needs a manager."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice

from jobnet.client.arguments import count
from jobnet.client.causes import holds_that_stop
from jobnet.client.history import ActionEntry, AttemptEntry, run_history
from jobnet.client.job_search import jobs_in
from jobnet.client.operations.connection import Connection
from jobnet.client.operations.naming import NotStarted
from jobnet.client.operations.records import RecordOperations
from jobnet.client.operations.why import Why
from jobnet.client.snapshot import Snapshot
from jobnet.client.status import Explanation, PlannedRun, RunFilter, RunSummary
from jobnet.errors import JobnetError
from jobnet.model.nodes import Node
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED, UNDER_WAY, State

_READ_AT_ONCE = 500

_FORMER = "It is no longer part of the run, as a rerun gave up its item. Its attempts stay in `history` and `logs`."


class RunOperations:
    def __init__(self, connection: Connection, records: RecordOperations) -> None:
        self._connection, self._records = connection, records

    def find(self, wanted: RunFilter, limit: int | None = None) -> list[RunSummary]:
        """The runs that match, newest first."""
        count(limit, "`limit`")
        matching = filter(wanted.matches, self._newest_first(wanted.name, wanted.since_ms))
        return [RunSummary.of(record) for record in islice(matching, limit)]

    def live(self) -> list[RunSummary]:
        """The runs that have not ended, oldest first. Unlike `find`, this does not read through history."""
        return [RunSummary.of(record) for record in self._connection.runs.open() if record.state not in ENDED]

    def held(self, runs: Sequence[RunSummary]) -> set[str]:
        """The ids of those that wait for a release: pending and held whole, or running and stopped by a hold inside."""
        at_rest = [run.id for run in runs if run.state is State.RUNNING and UNDER_WAY.isdisjoint(run.counts)]
        return self._held_whole(runs) | {
            run.id for run in self._connection.runs.records(at_rest) if self._is_stopped(run)
        }

    def _is_stopped(self, run: RunRecord) -> bool:
        with suppress(JobnetError):  # As in `_held_whole`.
            return not run.set_aside and bool(holds_that_stop(snapshot := Snapshot(self._records, run), snapshot.root))
        return False

    def _held_whole(self, runs: Sequence[RunSummary]) -> set[str]:
        """Runs of one version in a row share one reading of their plan."""
        store, held = self._connection.runs, set[str]()
        pending = (run for run in runs if run.state is State.PENDING and not run.set_aside)
        for _, alike in groupby(pending, lambda run: (run.name, run.version or run.id)):
            root = None
            for run in alike:
                with suppress(JobnetError):  # One that is damaged, or was purged just now, must not spoil the list.
                    root = root or Node(store.plan(run.id).root)
                    if root.is_held(*store.units(run.id, [0])):
                        held.add(run.id)
        return held

    def on_offline_hosts(self, runs: Sequence[str], path: str = "") -> dict[str, dict[str, int]]:
        """For each of these ids that has any: how many jobs at or below `path` are under way on each offline host."""
        busy = [run for run in self._connection.runs.records(runs) if not UNDER_WAY.isdisjoint(run.counts)]
        hosts = self._connection.hosts.describe_each(sorted({host for run in busy for host in run.hosts}))
        offline, found = {host.host for host in hosts if not host.online}, {}
        for run in busy:
            if not run.set_aside and not offline.isdisjoint(run.hosts):
                with suppress(JobnetError):  # As in `_held_whole`.
                    snapshot = Snapshot(self._records, run)
                    jobs = jobs_in(snapshot, snapshot.root.locate(path), UNDER_WAY)
                    if counts := Counter(host for job in jobs if (host := snapshot.record(job).host or "") in offline):
                        found[run.id] = dict(counts)
        return found

    def planned(self, run: str) -> PlannedRun | None:
        """What is planned for a `NAME@DATE` that has no run. None if there is a run."""
        try:
            self._records.run(run)
        except NotStarted as error:
            if error.planned:
                return error.planned
            raise
        return None

    def explain(self, run: str, path: str = "") -> Explanation:
        """The lines of `jobnet why`, with the state and the reason that they are about."""
        try:
            snapshot = Snapshot(self._records, run)
        except NotStarted as error:
            if planned := error.planned:
                return Explanation(None, path, planned.state, None, str(error), planned.lines, planned.stamp)
            raise
        if not (node := snapshot.root.find(path)):
            node = snapshot.locate_even_if_former(path)
            return Explanation(snapshot.run.id, node.path, State.PENDING, None, _FORMER, [f"{node.path}: {_FORMER}"])
        lines, state = Why(snapshot, self._connection).lines(node), snapshot.record(node).state
        return Explanation(snapshot.run.id, node.path, state, *snapshot.explain(node), lines, snapshot.stamp(node))

    def history(self, run: str) -> list[AttemptEntry | ActionEntry]:
        snapshot = Snapshot(self._records, run)
        return run_history(snapshot, self._records.history(snapshot.run.id))

    def _newest_first(self, name: str | None, since_ms: int | None) -> Iterator[RunRecord]:
        """With `since_ms`: those submitted since then, and after them the older ones that were still live."""
        store, seen = self._connection.runs, set()
        since = 0 if since_ms is None else max(0, self._connection.broker.time() - since_ms)
        for run in store.newest_first(name, since):
            seen.add(run.id)
            yield run
        if since:
            older = {run.id: run for run in store.open() if run.state not in ENDED and run.id not in seen}
            ended = [run for run in store.ended_since(since) if run not in seen]
            for start in range(0, len(ended), _READ_AT_ONCE):
                older |= {run.id: run for run in store.records(ended[start : start + _READ_AT_ONCE])}
            yield from sorted(older.values(), key=lambda run: (run.submitted_at, run.sequence), reverse=True)
