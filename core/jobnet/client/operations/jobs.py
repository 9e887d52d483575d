"""The operation that lists jobs across runs. It needs no manager."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from jobnet.client.arguments import count
from jobnet.client.job_search import jobs_in
from jobnet.client.operations.connection import Connection
from jobnet.client.operations.records import RecordOperations
from jobnet.client.snapshot import Snapshot
from jobnet.client.status import JobFilter, RunJob, with_pending
from jobnet.errors import NotFound
from jobnet.model.nodes import Node
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED, State


class JobOperations:
    def __init__(self, connection: Connection, records: RecordOperations) -> None:
        self._connection, self._records = connection, records

    def find(self, wanted: JobFilter, limit: int) -> list[RunJob]:
        """The running jobs, then those on their way, the pending and the ended.

        Within each the newest run is first, except that one host's waiting jobs are in the order of its line.
        """
        count(limit, "`limit`")
        runs, search = self._connection.runs, _Search(self._records, wanted)
        live = runs.open()[::-1]
        found = [
            search.among(live, {State.RUNNING}),
            search.in_line(live, self._connection.hosts.waiting(wanted.host) if wanted.host else ()),
            search.among(live, {State.WAITING, State.SENT}),
            search.among(live, {State.PENDING}),
            search.among(runs.newest_first(wanted.name), ENDED),
        ]
        return list(islice(chain.from_iterable(found), limit))


class _Search:
    """Reads a run's plan and units only if its record says that it may have a job that is wanted."""

    def __init__(self, records: RecordOperations, wanted: JobFilter) -> None:
        self._records, self._wanted = records, wanted
        self._listed: set[tuple[str, int]] = set()
        """A job may move on between one pass and the next."""
        self._without_the_path: set[tuple[str, int]] = set()
        """Names and versions. All runs of one version have the same units."""

    def among(self, runs: Iterable[RunRecord], states: Iterable[State]) -> Iterator[RunJob]:
        wanted = self._wanted_of(states)
        for run in runs if wanted else ():
            if self._may_have_one(run, wanted):
                with suppress(NotFound):  # It has just expired.
                    yield from self._in_run(run, wanted)

    def in_line(self, runs: Iterable[RunRecord], attempts: Iterable[str]) -> Iterator[RunJob]:
        """The jobs of these runs that these waiting attempts belong to, in the attempts' order."""
        wanted = self._wanted_of({State.WAITING})
        snapshots = {run.id: Snapshot(self._records, run) for run in runs if self._may_have_one(run, wanted)}
        for attempt in attempts if snapshots else ():
            run, _, path = attempt.rpartition("#")[0].partition("/")
            with suppress(NotFound):  # As in `among`.
                if (snapshot := snapshots.get(run)) and (job := snapshot.root.find(path)):
                    is_below = any(unit.path == self._wanted.path for unit in job.lineage())
                    if is_below and snapshot.record(job).state in wanted:
                        yield from self._if_new(snapshot, job)

    def _wanted_of(self, states: Iterable[State]) -> set[State]:
        wanted = set(states) if self._wanted.states is None else set(states) & self._wanted.states
        return wanted if self._wanted.host is None else wanted - {State.PENDING}  # Such a job has no host yet.

    def _may_have_one(self, run: RunRecord, states: set[State]) -> bool:
        return (
            self._wanted.name in (None, run.name)
            and self._wanted.host in (None, *run.hosts)
            and not run.set_aside
            and (run.name, run.version) not in self._without_the_path
            and not states.isdisjoint(with_pending(run.counts, run.job_count))
        )

    def _in_run(self, run: RunRecord, states: set[State]) -> Iterator[RunJob]:
        snapshot = Snapshot(self._records, run)
        if not (unit := snapshot.root.find(self._wanted.path)):
            if run.version:
                self._without_the_path.add((run.name, run.version))
            return
        for job in jobs_in(snapshot, unit, states):
            yield from self._if_new(snapshot, job)

    def _if_new(self, snapshot: Snapshot, job: Node) -> Iterator[RunJob]:
        run, record = snapshot.run, snapshot.record(job)
        if self._wanted.host in (None, record.host) and (run.id, job.index) not in self._listed:
            self._listed.add((run.id, job.index))
            about = *snapshot.explain(job), snapshot.priority(job)
            yield RunJob.of(job.path, record, *about, run=run.id, name=run.name, date=run.date)
