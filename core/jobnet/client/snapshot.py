"""A stored run, read as far as a question needs, with each unit's state put into words."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache

from jobnet.broker.stores.hosts import Hosts, HostStatus
from jobnet.broker.stores.runs import Runs
from jobnet.client.status import JobnetStatus, JobStatus, RunStatus, with_pending
from jobnet.model.placement import Placement
from jobnet.model.plan import Node, Plan
from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.states import ENDED, Reason, State
from jobnet.model.times import instant
from jobnet.text import listed

_UNTOUCHED = UnitRecord()


class Snapshot:
    """Each thing is read once, when first asked for. Take a new snapshot to see changes."""

    def __init__(self, runs: Runs, hosts: Hosts, record: RunRecord, plan: Plan) -> None:
        self.run = record
        self.plan = plan
        self.root = Node(plan.root)
        self._runs = runs
        self._describe = cache(hosts.describe)
        self._records: dict[int, UnitRecord] = {}
        self._is_whole = False
        self._blockers: dict[int, str] = {}

    def read_all(self) -> None:
        if not self._is_whole:
            for piece in self._runs.all_units(self.run.id):
                self._records |= piece
            self._is_whole = True

    def read(self, nodes: Sequence[Node]) -> list[UnitRecord]:
        """In one round trip."""
        if not self._is_whole and (missing := [node.index for node in nodes if node.index not in self._records]):
            self._records.update(zip(missing, self._runs.units(self.run.id, missing), strict=True))
        return [self._records.get(node.index, _UNTOUCHED) for node in nodes]

    def record(self, node: Node) -> UnitRecord:
        return self._records.get(node.index) or self.read([node])[0]

    def host(self, name: str | None) -> HostStatus | None:
        return self._describe(name) if name else None

    def predecessors(self, node: Node) -> list[Node]:
        return list(node.parent.expand(node.after)) if node.parent else []

    def upstream(self, node: Node) -> Iterator[Node]:
        """The siblings that it comes after, directly or not, nearest first."""
        seen, line = set[int](), deque([node])
        while line:
            earlier = [other for other in self.predecessors(line.popleft()) if other.index not in seen]
            seen.update(other.index for other in earlier)
            line += earlier
            yield from earlier
            if line:
                self.read_all()

    def counts(self, node: Node) -> dict[State, int]:
        """The jobs at or below the node, by state."""
        record = self.record(node)
        return {record.state: 1} if node.kind == "job" else with_pending(record.counts, node.job_count())

    def status(self) -> RunStatus:
        self.read_all()
        jobnets, jobs = [], []
        for node in self.root.walk():
            if node.kind == "job":
                jobs.append(self.job(node))
            elif node.kind == "jobnet" and node.parent:
                jobnets.append(JobnetStatus(node.path, self.record(node).state))
        return RunStatus.of(self.run, jobnets=jobnets, jobs=jobs)

    def job(self, node: Node) -> JobStatus:
        record = self.record(node)
        reason, message = self.explain(node)
        return JobStatus(
            node.path,
            record.state,
            reason,
            message,
            record.host,
            record.class_name,
            record.attempt,
            record.exit_code,
            instant(record.started_at),
            instant(record.ended_at),
            record.reported_late,
        )

    def explain(self, node: Node) -> tuple[Reason | None, str | None]:
        """For a unit that has not ended, as of now and not as of when it entered its state."""
        record = self.record(node)
        if record.state in ENDED:
            return record.reason, record.message
        if record.state is State.WAITING:
            return self._why_waiting(record)
        if record.pending_end_state is State.KILLED:
            return None, "Being killed."
        if record.state is State.PENDING:
            return None, self._blocker(node)
        if record.state is State.SENT:
            return None, self._host_trouble(record) or f"Sent to {record.host}, which has not decided yet."
        if record.awaited and record.host:
            return None, f"Waits for {record.awaited} to exist on {record.host} and stop growing."
        if record.awaited:
            return None, f"Waits for a run of {record.awaited} for {self.run.date} to end well."
        return None, None

    def _host_trouble(self, record: UnitRecord) -> str | None:
        """What keeps a job's host from starting any job."""
        host = self.host(record.host)
        if host and host.drained:
            away = "" if host.online else " and offline"
            return f"{host.host} is drained{away}. It starts in its turn after `jobnet undrain {host.host}`."
        if not host:
            return f"No agent has ever served {record.host}. Check the name, or start jobnet-agent there."
        return None if host.online else f"{host.host} is offline. Start jobnet-agent there."

    def full_limit(self, record: UnitRecord) -> Placement:
        """What a waiting job waits for: its class if that is full, and else its host."""
        host = self.host(record.host)
        load = host.load(record.class_name) if host and record.class_name else None
        return Placement.of(record.host, record.class_name if load and not load.can_run else None)

    def _why_waiting(self, record: UnitRecord) -> tuple[Reason, str | None]:
        host, full = self.host(record.host), self.full_limit(record)
        reason = Reason.CLASS_RUNNING_FULL if full.class_name else Reason.HOST_RUNNING_FULL
        load = host.load(full.class_name) if host else None
        if (trouble := self._host_trouble(record)) or not load:
            return reason, trouble
        if not load.max_running:
            return reason, f"{full} is paused: its max_running is 0. It starts in its turn once that is raised."
        then = "It starts in its turn, or sooner if max_running is raised."
        return reason, f"{full} has {load.running} of {load.max_running} running. {then}"

    def _blocker(self, node: Node) -> str:
        record, parent = self.record(node), node.parent
        if node.is_held(record):
            return f"{node.label} is held until `jobnet release`."
        if parent is None:
            return record.message or "The run waits for a manager to start it."
        if self.record(parent).state is State.PENDING:
            if parent.index not in self._blockers:
                self._blockers[parent.index] = self._blocker(parent)
            return self._blockers[parent.index]
        earlier = self.predecessors(node)
        if unended := [n.path for n, own in zip(earlier, self.read(earlier), strict=True) if own.state not in ENDED]:
            return f"Waits for {listed(unended)}."
        if record.queued_at is not None:
            return f"Waits for room in the resource {node.step.uses}."
        if record.message:
            return record.message
        if parent.max_parallel:
            return f"Waits for its turn: {parent.label} has max_parallel {parent.max_parallel}."
        if further_up := next((n for n in self.upstream(node) if self.record(n).state not in ENDED), None):
            return f"Waits for {further_up.path}, further upstream."
        return "Ready, and waits for the manager to send it."
