"""Why a unit is in its state, in a few lines that end with what to type next."""

import shlex
from collections.abc import Iterator

from jobnet.broker.hosts import Hosts
from jobnet.broker.runs import Runs
from jobnet.client.snapshot import Snapshot
from jobnet.model.conditions import judge
from jobnet.model.messages import attempt_id
from jobnet.model.plan import Node
from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED, ENDED_BADLY, UNDER_WAY, Reason, State
from jobnet.model.times import format_duration
from jobnet.text import listed

_MOST_HOLDERS = 5


class Why:
    def __init__(self, snapshot: Snapshot, runs: Runs, hosts: Hosts, now: int) -> None:
        self._snapshot = snapshot
        self._runs = runs
        self._hosts = hosts
        self._now = now

    def lines(self, node: Node) -> list[str]:
        cause = self._first_cause(node)
        lines = [self._headline(node)]
        if cause.index != node.index:
            lines.append(f"It goes back to this: {self._headline(cause)}")
        return [*lines, *self._advice(cause)]

    def _headline(self, node: Node) -> str:
        record, (_, message) = self._snapshot.record(node), self._snapshot.explain(node)
        where = f" on {record.host}" if record.host and record.state is not State.SENT else ""
        since = record.ended_at or record.started_at or record.sent_at
        span = format_duration(max(0, self._now - since)) if since else ""
        when = f" ({span} ago)" if span and record.state in ENDED else f" (for {span})" if span else ""
        return f"{node.label}: {record.state}{where}{when}. {message or ''}".rstrip()

    def _first_cause(self, node: Node) -> Node:
        """Follow skips and waits upstream, and a jobnet's state inwards, to the unit that an operator can act on."""
        seen = set()
        while node.index not in seen and (earlier := self._cause(node)):
            seen.add(node.index)
            self._snapshot.read_all()
            node = earlier
        return node

    def _cause(self, node: Node) -> Node | None:
        snapshot = self._snapshot
        record, earlier = snapshot.record(node), snapshot.predecessors(node)
        ends = list(zip(earlier, snapshot.read(earlier), strict=True))
        if record.state in (State.PENDING, State.SKIPPED):
            if record.state is State.PENDING and node.is_held(record):
                return None
            if node.parent and snapshot.record(node.parent).state is record.state:
                return node.parent
            if unended := [other for other, own in ends if own.state not in ENDED]:
                return unended[0]
            dismissal = judge(node, ends)
            return dismissal.cause if dismissal else None
        if node.kind == "job" or record.state not in (State.RUNNING, State.FAILED, State.LOST):
            return None
        children = list(node.expand())
        states = [own.outcome for own in snapshot.read(children)]
        wanted = (UNDER_WAY, {State.PENDING}) if record.state is State.RUNNING else ({State.LOST}, ENDED_BADLY)
        return next((c for kind in wanted for c, state in zip(children, states, strict=True) if state in kind), None)

    def _advice(self, node: Node) -> Iterator[str]:
        record, run = self._snapshot.record(node), self._snapshot.run.id
        unit = shlex.join([run, node.path] if node.path else [run])
        if record.state is State.WAITING:
            yield from self._about_the_line(node, record)
        elif record.state is State.PENDING:
            yield from self._about_pending(node, record, unit)
        elif record.state is State.LOST:
            yield f"Look at it on {record.host}{f' (pid {record.pid})' if record.pid else ''}. Then one of:"
            yield f"  jobnet mark {unit} succeeded --note 'what you found'"
            yield f"  jobnet rerun {unit} --force"
        elif record.late or record.state in ENDED_BADLY or self._only_needs_a_rerun(node, record):
            yield from self._about_failure(record, unit)
            yield f"To go on from here: jobnet rerun {run}"
        elif record.state is State.RUNNING and node.step.command and node.kind == "job":
            yield f"Watch it: jobnet logs {unit} --follow"

    def _only_needs_a_rerun(self, node: Node, record: UnitRecord) -> bool:
        earlier = self._snapshot.predecessors(node)
        ends = list(zip(earlier, self._snapshot.read(earlier), strict=True))
        return record.state is State.SKIPPED and judge(node, ends) is None

    def _about_failure(self, record: UnitRecord, unit: str) -> Iterator[str]:
        if record.pid:
            yield f"Its output: jobnet logs {unit}"
        elif record.reason in (Reason.CLASS_WAITING_FULL, Reason.HOST_WAITING_FULL):
            class_name = record.class_name if record.reason is Reason.CLASS_WAITING_FULL else None
            yield f"To make room: {_limit_command(record.host, class_name)} --max-waiting N"

    def _about_the_line(self, node: Node, record: UnitRecord) -> Iterator[str]:
        full, host = self._snapshot.full_limit(record), self._snapshot.host(record.host)
        attempt = attempt_id(self._snapshot.run.id, node.path, record.attempt)
        if (ahead := self._hosts.waiting_ahead(full.host, record.class_name or "", attempt)) is not None:
            yield f"It is number {ahead + 1} in line{f' in class {record.class_name}' if record.class_name else ''}."
        if holders := self._hosts.slot_holders(full.host, full.class_name, _MOST_HOLDERS + 1):
            names = [self._short(holder.rpartition("#")[0]) for holder in holders[:_MOST_HOLDERS]]
            yield f"The slots are held by {', '.join(names)}{' and others' if holders[_MOST_HOLDERS:] else ''}."
        if host and host.online and not host.drained and (load := host.load(full.class_name)):
            yield f"To start more at once: {_limit_command(*full)} --max-running {load.max_running + 1}"

    def _about_pending(self, node: Node, record: UnitRecord, unit: str) -> Iterator[str]:
        manager, settings = self._runs.manager()
        if node.is_held(record):
            yield f"To let it go: jobnet release {unit}"
        elif record.not_before and record.not_before > self._now:
            yield f"Its next attempt is due in {format_duration(record.not_before - self._now)}."
        elif record.queued_at is not None and settings:
            holders, ahead = self._resource_users(node, record)
            size = settings.resources.get(node.step.uses, 0)
            users = f", by {listed(holders, _MOST_HOLDERS)}" if holders else ""
            yield f"{node.step.uses} has {len(holders)} of {size} in use{users}."
            yield f"It is number {ahead + 1} in line."
        if not manager:
            yield "No manager is up, so nothing new is sent. Start one: jobnet manager"

    def _resource_users(self, waiter: Node, own: UnitRecord) -> tuple[list[str], int]:
        holders, ahead = [], 0
        for run in self._runs.open():
            snapshot = Snapshot(self._runs, self._hosts, run, self._runs.plan(run.id))
            if not any(step.uses == waiter.step.uses for step in snapshot.plan.root.walk()):
                continue
            jobs = [node for node in snapshot.root.walk() if node.kind == "job" and node.step.uses == waiter.step.uses]
            for job, record in zip(jobs, snapshot.read(jobs), strict=True):
                if record.state in UNDER_WAY or record.state is State.LOST:
                    lost = " (lost: mark it to free its place)" if record.state is State.LOST else ""
                    holders.append(self._short(f"{run.id}/{job.path}") + lost)
                elif record.queued_at is not None:
                    mine = (own.queued_at or 0, self._snapshot.run.sequence, waiter.index)
                    ahead += (record.queued_at, run.sequence, job.index) < mine
        return holders, ahead

    def _short(self, run_and_path: str) -> str:
        run, _, path = run_and_path.partition("/")
        return path if run == self._snapshot.run.id else f"{path} of run {run}"


def _limit_command(host: str | None, class_name: str | None) -> str:
    return shlex.join(["jobnet", "limit", host or "", *(["--class", class_name] if class_name else [])])
