"""The client's questions. None needs a manager."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from math import ceil

from jobnet.broker.stores.hosts import HostStatus
from jobnet.client.history import ActionEntry, AttemptEntry, run_history
from jobnet.client.job_output import JobOutput
from jobnet.client.session import Session, patiently
from jobnet.client.snapshot import Snapshot
from jobnet.client.status import Explanation, RunStatus, RunSummary
from jobnet.client.why import Why
from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED, State

_BLOCK_S = 1.0


class Reading(Session):
    _last_plan: tuple[tuple[str, int], Plan] | None = None

    def summary(self, run: str) -> RunSummary:
        """A run without its jobs. It takes the same time whatever the run's size."""
        return RunSummary.of(self._runs.get(run))

    def status(self, run: str) -> RunStatus:
        return self.snapshot(run).status()

    def snapshot(self, run: str) -> Snapshot:
        """For reading a part of a large run."""
        return self._snapshot_of(self._runs.get(run))

    def _snapshot_of(self, record: RunRecord) -> Snapshot:
        which, cached = (record.id, record.submitted_at), self._last_plan
        if not cached or cached[0] != which:
            self._last_plan = cached = which, self._runs.plan(record.id)
        return Snapshot(self._runs, self._hosts, record, cached[1])

    def wait(self, run: str, timeout: float | None = None) -> RunStatus:
        """Until the run ends, through any absence of the broker. Raises TimeoutError after `timeout` seconds."""
        deadline = None if timeout is None else time.monotonic() + timeout
        record = self._runs.get(run)
        patiently(partial(self._snapshot_of, record), deadline)  # Fetches the plan while the run is still going.
        while record.state not in ENDED:
            left = _BLOCK_S if deadline is None else min(_BLOCK_S, deadline - time.monotonic())
            if left <= 0:
                raise TimeoutError(f"Run {run} is still {record.state} after {timeout} s.")
            record = patiently(partial(self._runs.await_end, run, ceil(left * 1000)), deadline)
        return patiently(lambda: self._snapshot_of(record).status(), deadline)

    def await_end(self, run: str, seconds: float) -> RunSummary:
        """Its summary at its end, or after at most this long, which must be under the socket's timeout of 5 s."""
        return RunSummary.of(self._runs.await_end(run, max(1, ceil(seconds * 1000))))

    def runs(
        self, *, name: str | None = None, state: State | None = None, date: str | None = None, limit: int | None = None
    ) -> list[RunSummary]:
        """Newest first."""
        matching = (
            record
            for record in self._runs.newest_first()
            if name in (None, record.name) and state in (None, record.state) and date in (None, record.date)
        )
        return [RunSummary.of(record) for record in islice(matching, limit)]

    def hosts(self) -> list[HostStatus]:
        return self._hosts.all()

    def manager(self) -> str | None:
        """Which manager leads, if one does."""
        return self._runs.manager()[0]

    def logs(self, run: str, path: str, *, attempt: int | None = None) -> bytes:
        """A job's whole output. With its host away, the stored tail, and a warning on the "jobnet" logger."""
        return b"".join(self.stream_logs(run, path, attempt=attempt))

    def stream_logs(self, run: str, path: str, *, attempt: int | None = None, follow: bool = False) -> Iterator[bytes]:
        """`logs` in pieces. With `follow`, as it grows, until the attempt ends."""
        output = self.output(run, path, attempt)
        return output.follow() if follow else output.read()

    def output(self, run: str, path: str, attempt: int | None = None) -> JobOutput:
        return JobOutput(self.broker, run, self.snapshot(run).root.locate(path), attempt)

    def why(self, run: str, path: str = "") -> list[str]:
        """A few lines on why a unit, or the run, is in its state, and what to do."""
        return self.explain(run, path).lines

    def explain(self, run: str, path: str = "") -> Explanation:
        """`why`, with the state and the reason that the lines are about."""
        snapshot = self.snapshot(run)
        node = snapshot.root.locate(path)
        lines = Why(snapshot, self._runs, self._hosts, self.broker.time()).lines(node)
        return Explanation(run, node.path, snapshot.record(node).state, *snapshot.explain(node), lines)

    def history(self, run: str) -> list[AttemptEntry | ActionEntry]:
        return run_history(self.snapshot(run), self._runs.history(run))
