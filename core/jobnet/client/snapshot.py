"""A stored run, read as far as a question needs, with each unit's state put into words."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Protocol

from jobnet.broker.stores.hosts import HostStatus
from jobnet.client.status import JobnetStatus, JobStatus, RunStatus, with_pending
from jobnet.client.upstream import Upstream
from jobnet.model.awaiting import Verdict, Wait
from jobnet.model.awaiting_words import still_waiting, waiting_for_files
from jobnet.model.blockers import Blocker, first_blocker
from jobnet.model.copies import Copies, ReadList
from jobnet.model.nodes import Node
from jobnet.model.pauses import Pauses
from jobnet.model.placement import Placement
from jobnet.model.plan import Plan
from jobnet.model.priorities import priority_of
from jobnet.model.records import RunRecord, StoredList, UnitRecord
from jobnet.model.stamps import unit_stamp
from jobnet.model.states import ENDED, Reason, State
from jobnet.model.trees import run_tree
from jobnet.model.unit_times import describe_clock_time

_UNTOUCHED = UnitRecord()
_AT_A_HOST = (State.SENT, State.WAITING)
"""The states whose explanation needs the job's host."""


class RunSource(Protocol):
    """What a snapshot reads from: the `records` group of operations."""

    def run(self, run: str) -> RunRecord: ...
    def plan(self, run: RunRecord) -> Plan: ...
    def units(self, run: str, indexes: Sequence[int]) -> list[UnitRecord]: ...
    def all_units(self, run: str) -> Iterator[dict[int, UnitRecord]]: ...
    def read_list(self, run: str, stored: StoredList) -> bytes: ...
    def hosts(self, names: Sequence[str]) -> list[HostStatus | None]: ...
    def pauses(self) -> Pauses: ...
    def verdict(self, wait: Wait) -> Verdict: ...
    def time(self) -> int: ...


class Snapshot:
    """One run, read lazily: each unit's record and each host is read once, when first asked for.

    Take a new snapshot to see changes. A snapshot is also the `RunFacts` from which `first_blocker` tells why a
    pending unit has not started.
    """

    def __init__(self, source: RunSource, run: str | RunRecord) -> None:
        self.run = source.run(run) if isinstance(run, str) else run
        self.plan = source.plan(self.run)
        self.read_list: ReadList = cache(lambda stored: source.read_list(self.run.id, stored))
        self.root = run_tree(self.plan, self.record, self.read_list)
        self._source = source
        self._hosts: dict[str, HostStatus | None] = {}
        self._verdicts: dict[Wait, Verdict] = {}
        self._records: dict[int, UnitRecord] = {}
        self._is_whole = False
        self._blocker_messages: dict[int, str] = {}
        self.upstream = Upstream(self)

    @cached_property
    def pauses(self) -> Pauses:
        return self._source.pauses()

    @property
    def is_paused(self) -> bool:
        return self.pauses.since is not None

    @property
    def _paused(self) -> str:
        how = "paused itself, as the broker has lost writes" if self.pauses.restore else "is paused"
        return f"The cluster {how}. It starts in its turn after `jobnet resume`."

    @cached_property
    def _now(self) -> int:
        return self._source.time()

    def wait_of(self, job: Node) -> Wait:
        """What a job waits for, if it is a wait for a jobnet and has begun."""
        return Wait(self.record(job).awaited or "", self.run.date, job.step.awaited_dates)

    def verdict(self, wait: Wait) -> Verdict:
        if wait not in self._verdicts:
            self._verdicts[wait] = self._source.verdict(wait)
        return self._verdicts[wait]

    def locate_even_if_former(self, path: str) -> Node:
        """Also finds what is in a copy that a rerun has given up, whose attempts still have their output."""
        if node := self.root.find(path):
            return node
        every = Node(
            self.plan.root, find_copies=lambda at: Copies(self.record(at), at.step.size, self.read_list).with_former()
        )
        return every.find(path) or self.root.locate(path)

    def read_all(self) -> None:
        """Read every unit's record now, which is quicker than reading many one by one."""
        if not self._is_whole:
            for piece in self._source.all_units(self.run.id):
                self._records |= piece
            self._is_whole = True

    def read(self, nodes: Sequence[Node]) -> list[UnitRecord]:
        """The records of these units, in at most one round trip."""
        if not self._is_whole and (missing := [node.index for node in nodes if node.index not in self._records]):
            self._records.update(zip(missing, self._source.units(self.run.id, missing), strict=True))
        return [self._records.get(node.index, _UNTOUCHED) for node in nodes]

    def record(self, node: Node) -> UnitRecord:
        return self._records.get(node.index) or self.read([node])[0]

    def stamp(self, node: Node) -> str:
        return unit_stamp(self.run, self.record(node), node.kind == "job")

    def hosts(self, names: Sequence[str]) -> list[HostStatus | None]:
        """These hosts, in at most one call."""
        if missing := [name for name in names if name not in self._hosts]:
            self._hosts.update(zip(missing, self._source.hosts(missing), strict=True))
        return [self._hosts[name] for name in names]

    def host(self, name: str | None) -> HostStatus | None:
        return self.hosts([name])[0] if name else None

    def counts(self, node: Node) -> dict[State, int]:
        """The jobs at or below the node, by state."""
        record = self.record(node)
        return {record.state: 1} if node.kind == "job" else with_pending(record.counts, node.job_count(record))

    def status(self) -> RunStatus:
        self.read_all()
        self.hosts(list({own.host for own in self._records.values() if own.host and own.state in _AT_A_HOST}))
        jobnets, jobs = [], []
        for node in self.root.walk():
            if node.kind == "job":
                jobs.append(self.job(node))
            elif node.kind == "jobnet" and node.parent:
                jobnets.append(JobnetStatus.of(node.path, self.record(node)))
        own = self.record(self.root)
        held, skipped = own.state is State.PENDING and self.root.is_held(own), own.skip is not None
        return RunStatus.of(self.run, held=held, overdue=own.overdue, skipped=skipped, jobnets=jobnets, jobs=jobs)

    def job(self, node: Node) -> JobStatus:
        return JobStatus.of(node.path, self.record(node), *self.explain(node), self.priority(node))

    def priority(self, job: Node) -> int:
        """That with which the job was started, or else that which it has now."""
        record = self.record(job)
        return record.priority if record.started_at or not job.step.command else priority_of(job, self.run.priorities)

    def explain(self, node: Node) -> tuple[Reason | None, str | None]:
        """A unit's reason and message. Until it ends they are worked out afresh, as stored ones would be stale."""
        record = self.record(node)
        if record.state in ENDED:
            return record.reason, record.message
        if self.run.set_aside:
            return None, "The run is set aside, as the manager cannot handle it, so this state may be out of date."
        if record.state is State.WAITING:
            return self._why_waiting(record)
        if record.pending_end_state is State.KILLED:
            return None, "Being killed."
        if record.state is State.PENDING:
            return None, self._why_pending(node)
        if record.state is State.SENT:
            return None, self.host_obstacle(record) or f"Sent to {record.host}, which has not decided yet."
        if record.awaited and record.host:
            return None, waiting_for_files(node.step, record.awaited, record.host)
        if record.awaited:
            return None, still_waiting(wait := self.wait_of(node), self.verdict(wait), self._now)
        return None, None

    def host_obstacle(self, record: UnitRecord) -> str | None:
        """What keeps a job's host from starting any job."""
        host = self.host(record.host)
        if self.is_paused:
            return self._paused
        if host and host.trouble:
            return f"{host.host} cannot start jobs, so this one waits. {host.trouble}"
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
        if (trouble := self.host_obstacle(record)) or not load:
            return reason, trouble
        if not load.max_running:
            return reason, f"{full} is paused: its max_running is 0. It starts in its turn once that is raised."
        then = "It starts in its turn, or sooner if max_running is raised."
        return reason, f"{full} has {load.running} of {load.max_running} running. {then}"

    def _why_pending(self, node: Node) -> str:
        skip, blocked = self.record(node).skip, self._what_blocks(node)
        if node.lacks_copies and not skip:
            return f"{blocked} It then gets a copy for each {node.step.items_from} that {node.source().path} writes."
        return f"{blocked} In its turn {node.label} is bypassed. {skip}" if skip else blocked

    def _what_blocks(self, node: Node) -> str:
        record, parent = self.record(node), node.parent
        if node.is_held(record):  # Told first, as a hold is the one blocker that needs a person.
            return (
                f"{node.label} is held until `jobnet release`{f': {record.hold_reason}' if record.hold_reason else '.'}"
            )
        if self.waits_for_its_time(node) and (minute := node.step.not_before_minute) is not None:
            return f"{node.label} does not start before {describe_clock_time(minute, self.plan, self.run.date)}."
        if parent is None:
            return record.message or (self._paused if self.is_paused else "The run waits for a manager to start it.")
        match first_blocker(node, self):
            case Blocker.PARENT if self.record(parent).state is State.PENDING:
                if parent.index not in self._blocker_messages:
                    self._blocker_messages[parent.index] = self._why_pending(parent)
                return self._blocker_messages[parent.index]
            case Blocker.UPSTREAM:
                return self.upstream.what_it_waits_for(node)
            case Blocker.OVERLAP:
                return self.record(self.root).message or ""
            case Blocker.PAUSE:
                return self._paused
            case Blocker.PERMIT:
                return record.message or f"Waits for its turn: {parent.label} has max_parallel {parent.max_parallel}."
            case Blocker.RESOURCE:
                return f"Waits for room in the resource {node.step.uses}."
            case None if record.awaits_member_since is not None:
                room = " with a free slot" if node.step.command else ""
                return f"Waits for a member of the group {record.host_group}{room}."
            case Blocker.BACKLOG:
                return (
                    f"Held back to save the broker's memory, until jobs already sent to {record.held_back_for} end. "
                    "See `jobnet health`."
                )
        return record.message or "Ready, and waits for the manager to send it."

    def waits_for_upstream(self, node: Node) -> bool:
        return self.upstream.first_open(node) is not None

    def waits_for_its_time(self, node: Node) -> bool:
        """A retry's delay is left to the unit's stored message, which tells of it while nothing else blocks."""
        record = self.record(node)
        return record.not_before is not None and not record.retries

    def waits_for_another_run(self, node: Node) -> bool:
        root = self.record(self.root)
        return root.message is not None and not root.pending_end_state

    def waits_for_permit(self, node: Node) -> bool:
        return not self.record(node).has_permit

    def waits_for_resource(self, job: Node) -> bool:
        record = self.record(job)
        return record.queued_at is not None and record.held_back_for is None and record.awaits_member_since is None

    def waits_for_backlog(self, job: Node) -> bool:
        return self.record(job).held_back_for is not None
