"""Why a unit is in its state, in a few lines that end with what to type next."""

import shlex
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from jobnet.client.causes import first_cause, waits_for_a_rerun
from jobnet.client.operations.connection import Connection
from jobnet.client.operations.correcting import about_a_newer_version
from jobnet.client.operations.lines import ahead_for_a_member, resource_users, runs_in_lines
from jobnet.client.operations.records import RecordOperations
from jobnet.client.operations.restores import about_a_forgotten_run, about_a_restore
from jobnet.client.operations.why_host_group import about_members
from jobnet.client.snapshot import Snapshot
from jobnet.model.admission import refusing_limit
from jobnet.model.awaiting_words import advice, what_is_awaited
from jobnet.model.messages import attempt_id
from jobnet.model.nodes import Node
from jobnet.model.placement import Placement
from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.states import ENDED, ENDED_BADLY, NO_WAITING_PLACE, Reason, State
from jobnet.model.times import format_duration
from jobnet.model.unit_times import deadline_at, describe_deadline
from jobnet.model.watches import path_text
from jobnet.text import listed, printable

_MOST_DATES = 31
_MOST_HOLDERS = 5
_MOST_LOST = 3
_MOST_OUTPUT = 200


class Why:
    """Writes the lines of `jobnet why`: the unit's state, the unit that is its first cause, and advice about that."""

    def __init__(self, snapshot: Snapshot, connection: Connection) -> None:
        self._snapshot, self._records = snapshot, RecordOperations(connection)
        self._runs, self._hosts, self._now = connection.runs, connection.hosts, connection.broker.time()
        self._connection, self._schedules = connection, connection.schedules

    def lines(self, node: Node) -> list[str]:
        if self._snapshot.run.set_aside:
            return [self._headline(node), *_about_set_aside(self._snapshot.run)]
        cause, lines = first_cause(self._snapshot, node), [self._headline(node)]
        if self._snapshot.run.forgotten and not node.parent:
            cause, lines = node, [*lines, self._snapshot.run.message or ""]
        if cause.index != node.index:
            lines.append(f"Look at {self._headline(cause)}")
        if file := self._snapshot.run.file:
            lines.append(f"The run is for the file {path_text(file)}.")
        lines += about_a_forgotten_run(self._snapshot.run) if self._snapshot.run.forgotten else self._advice(cause)
        lines += about_a_restore(self._snapshot, self._snapshot.record(cause), self._connection)
        lines += self._about_deadlines(node)
        if self._snapshot.run.state not in ENDED and not self._runs.manager()[0]:
            lines.append("No manager is up, so states are out of date and nothing is sent. Start one: jobnet manager")
        return lines

    def _headline(self, node: Node) -> str:
        record, message = self._snapshot.record(node), self._message(node)
        parts = [f"{node.label}: {record.state}"]
        if record.host:
            where = Placement.of(record.host, record.class_name)
            parts.append(f"{'to' if record.state is State.SENT else 'on'} {where}")
        if (since := record.ended_at or record.started_at or record.sent_at) and record.state is not State.PENDING:
            span = format_duration(max(0, self._now - since))
            parts.append(f"{span} ago" if record.state in ENDED else f"for {span}")
        if record.attempt > 1 and record.sent_at:
            parts.append(f"(attempt {record.attempt})")
        if node.kind == "job" and record.state not in ENDED and (priority := self._snapshot.priority(node)):
            parts.append(f"(priority {priority})")
        if record.overdue or (not node.parent and self._snapshot.run.late and not self._overdue):
            parts.append("(past its deadline)")
        if node.kind != "job" and record.state is not State.PENDING:
            counts = (f"{count:,} {state}" for state, count in self._snapshot.counts(node).items())
            message = f"Jobs: {', '.join(counts)}. {message if record.pending_end_state and message else ''}"
        return f"{' '.join(parts)}. {message or ''}".rstrip()

    @cached_property
    def _overdue(self) -> list[Node]:
        snapshot = self._snapshot
        snapshot.read_all()
        return [node for node in snapshot.root.walk() if snapshot.record(node).overdue]

    def _about_deadlines(self, node: Node) -> Iterator[str]:
        record, plan, run = self._snapshot.record(node), self._snapshot.plan, self._snapshot.run
        due = deadline_at(node, record, plan, run.date)
        if record.overdue and due:
            yield f"Its deadline was {describe_deadline(node, plan, run.date)}."
        elif due and due > self._now and record.state not in ENDED and not record.skip:
            yield f"Its deadline is in {format_duration(due - self._now)}."
        if not node.parent and run.late and (inner := [other.path for other in self._overdue if other.parent]):
            yield f"The run is late. Overdue: {listed(inner)}."

    def _message(self, node: Node) -> str | None:
        """That of a wait for a jobnet is cut short, as each of its dates gets a line of advice."""
        snapshot, record = self._snapshot, self._snapshot.record(node)
        if node.step.wait_jobnet and record.awaited and record.state is State.RUNNING and not snapshot.run.set_aside:
            return what_is_awaited(wait := snapshot.wait_of(node), snapshot.verdict(wait))
        return snapshot.explain(node)[1]

    def _advice(self, node: Node) -> Iterator[str]:
        record, run = self._snapshot.record(node), self._snapshot.run.id
        unit = shlex.join([run, node.path] if node.path else [run])
        if record.state is State.WAITING:
            yield from self._about_the_line(node, record)
        elif record.state is State.PENDING:
            yield from self._about_pending(node, record, unit)
        elif record.state is State.RUNNING and node.kind == "job":
            yield from self._about_running(node, record, unit)
        elif record.state is State.LOST:
            yield from self._about_lost(record, unit)
        elif waits_for_a_rerun(self._snapshot, node):
            yield f"Nothing keeps it back any more. To go on from here: jobnet rerun {run}"
        elif node.lacks_copies and record.state in (State.FAILED, State.FAILED_TO_START) and not record.marked:
            yield f"To have its list written again: jobnet rerun {shlex.join([run, node.source().path])}"
        elif record.reported_late or record.state in ENDED_BADLY:
            yield from self._about_output(node, record, unit)
            yield from self._about_refusal(record)
            yield f"To go on from here: jobnet rerun {run}"
            yield from self._about_a_newer_version()
        elif record.state is State.WARNING:
            yield from self._about_output(node, record, unit)
        if record.skip and record.state is State.BYPASSED:
            yield f"To run it after all: jobnet rerun {unit if node.parent else f'{run} --all'}"
        elif record.skip:
            if record.state in ENDED:
                yield f"A rerun will bypass it. {record.skip}"
            yield f"To take the skip back: jobnet release {unit}"

    def _about_a_newer_version(self) -> Iterator[str]:
        run = self._snapshot.run
        if about_a_newer_version(run, self._snapshot.plan, self._schedules.current(run.name)):
            yield f"That keeps the run's own definition. To use the deployed one: jobnet rerun {run.id} --latest"

    def _about_running(self, node: Node, record: UnitRecord, unit: str) -> Iterator[str]:
        if record.host and not ((host := self._snapshot.host(record.host)) and host.online):
            yield f"{record.host} is offline, so it may have ended unreported. Start jobnet-agent there."
        elif node.step.command:
            yield f"To watch it: jobnet logs {unit} --follow"
        if node.step.timeout_ms:
            yield from self._about_timeout(node, record, node.step.timeout_ms)
        if node.step.wait_jobnet:
            wait = self._snapshot.wait_of(node)
            yield from advice(wait, self._snapshot.verdict(wait), self._now, _MOST_DATES)
        if not node.step.command and not record.pending_end_state:
            both = "it and each `for_each` over its files" if node.step.lists else "it"
            yield f"To go on without waiting, kill this job, mark {both} succeeded, and rerun."

    def _about_timeout(self, node: Node, record: UnitRecord, timeout_ms: int) -> Iterator[str]:
        if node.step.command:
            since = record.started_at
        elif self._snapshot.is_paused:
            yield "Its timeout stands still until `jobnet resume`."
            return
        else:
            since = record.sent_at and record.sent_at + max(0, self._snapshot.pauses.total_ms - record.paused_ms)
        if since:
            yield f"It times out in {format_duration(max(0, since + timeout_ms - self._now))}."

    def _about_lost(self, record: UnitRecord, unit: str) -> Iterator[str]:
        if record.reason is Reason.PROCESS_GONE:
            yield f"Its output: jobnet logs {unit}"
        elif record.pid:
            yield f"Its process was pid {record.pid}."
        yield f"If it did its work: jobnet mark {unit} succeeded --note 'what you found'"
        yield f"If it is safe to run again: jobnet rerun {unit} --force"

    def _about_output(self, node: Node, record: UnitRecord, unit: str) -> Iterator[str]:
        run = self._snapshot.run.id
        attempt, ran = attempt_id(run, node.path, record.attempt), record.pid or record.retries
        tail = self._runs.tail(run, attempt) if ran else b""
        if last := tail.decode(errors="replace").strip().splitlines()[-1:]:
            yield f"Its last line: {printable(last[0].expandtabs()[-_MOST_OUTPUT:])}"
            yield f"All its output: jobnet logs {unit}"
        elif ran and self._runs.tail_was_dropped(run, attempt):
            yield f"The broker no longer has its last output. To fetch it from its host: jobnet logs {unit}"

    def _about_refusal(self, record: UnitRecord) -> Iterator[str]:
        if record.reason in NO_WAITING_PLACE:
            full = refusing_limit(Placement.of(record.host, record.class_name), record.reason)
            host = self._snapshot.host(full.host)
            if host and host.drained:
                yield f"{host.host} is still drained. To put it back: jobnet undrain {host.host}"
            if host and (load := host.load(full.class_name)):
                wanted = load.max_waiting + self._snapshot.run.counts.get(State.FAILED_TO_START, 1)
                yield f"To make room: {_limit_command(full)} --max-waiting {wanted}"

    def _about_the_line(self, node: Node, record: UnitRecord) -> Iterator[str]:
        full, host = self._snapshot.full_limit(record), self._snapshot.host(record.host)
        attempt = attempt_id(self._snapshot.run.id, node.path, record.attempt)
        if (ahead := self._hosts.waiting_ahead(full.host, record.class_name or "", attempt)) is not None:
            yield f"It is number {ahead + 1} in line{f' in class {record.class_name}' if record.class_name else ''}."
        if holders := self._hosts.slot_holders(full.host, full.class_name, _MOST_HOLDERS + 1):
            names = [self._short(holder.rpartition("#")[0]) for holder in holders[:_MOST_HOLDERS]]
            yield f"The slots are held by {', '.join(names)}{' and others' if holders[_MOST_HOLDERS:] else ''}."
        if host and not self._snapshot.host_obstacle(record) and (load := host.load(full.class_name)):
            paused = not load.max_running and f"{full.class_name}.max_running".lstrip(".") in host.overridden
            change = "--reset" if paused else f"--max-running {load.max_running + 1}"
            yield f"To start more: {_limit_command(full)} {change}"

    def _about_pending(self, node: Node, record: UnitRecord, unit: str) -> Iterator[str]:
        if node.is_held(record):
            yield f"To let it go: jobnet release {unit}"
        elif record.not_before and not record.retries:
            yield f"That is in {format_duration(max(0, record.not_before - self._now))}."
        elif not node.parent and record.message:
            yield from self._about_the_queue()
        elif record.held_back_for:
            yield from filter(None, [self._snapshot.host_obstacle(UnitRecord(host=record.held_back_for))])
        elif record.awaits_member_since is not None:
            yield from about_members(self._connection, record)
            ahead = ahead_for_a_member(runs_in_lines(self._connection), self._snapshot, node)
            yield f"It is number {ahead + 1} in line."
        elif record.not_before and record.not_before > self._now:
            yield f"Its next attempt is due in {format_duration(record.not_before - self._now)}."
            yield from self._about_output(node, record, unit)
        elif record.queued_at is not None and (settings := self._runs.manager()[1]):
            found, ahead = resource_users(runs_in_lines(self._connection), self._snapshot, node)
            holders = [self._holder(*holder) for holder in found]
            size = settings.resources.get(node.step.uses, 0)
            users = f", by {listed(holders, _MOST_HOLDERS)}" if holders else ""
            yield f"{node.step.uses} has {len(holders)} of {size} in use{users}."
            yield f"It is number {ahead + 1} in line."
        elif node.parent and node.parent.max_parallel:
            yield from self._about_permits(node.parent)

    def _about_the_queue(self) -> Iterator[str]:
        """Of the runs that `overlap` keeps this one behind, those that will not get out of the way by themselves."""
        own = self._snapshot.run
        others = [run for run in self._runs.open() if run.name == own.name and run.id != own.id]
        for run in [run for run in others if run.lost_jobs and not run.set_aside][:_MOST_LOST]:
            yield from self._about_lost_jobs_of(run)
        in_line = (run for run in others if run.state is State.PENDING and run.backfill == own.backfill)
        if ahead := [run for run in in_line if _place_in_queue(run) < _place_in_queue(own)]:
            yield f"It is number {len(ahead) + 1:,} in the queue."
            first = Snapshot(self._records, min(ahead, key=_place_in_queue))
            if not first.run.set_aside and first.root.is_held(first.record(first.root)):
                yield f"The first, for {first.run.date}, is held. To let it go: jobnet release {first.run.id}"

    def _about_lost_jobs_of(self, run: RunRecord) -> Iterator[str]:
        other = Snapshot(self._records, run)
        other.read_all()
        for job in islice((node for node in other.root.walk() if other.record(node).may_still_run), _MOST_LOST):
            record, unit = other.record(job), shlex.join([run.id, job.path])
            yield f"{job.path} of run {run.id} was lost with {record.host}, and may still be running there."
            yield f"To get its result, start jobnet-agent on {record.host}."
            yield from self._about_lost(record, unit)
            yield f"If the host is gone for good: {shlex.join(['jobnet', 'retire', record.host or ''])}"
        if run.lost_jobs > _MOST_LOST:
            yield f"Run {run.id} has {run.lost_jobs - _MOST_LOST:,} more such: jobnet status {run.id}"

    def _about_permits(self, group: Node) -> Iterator[str]:
        children = list(group.expand())
        pairs = zip(children, self._snapshot.read(children), strict=True)
        if holders := [child.path for child, own in pairs if own.has_permit]:
            yield f"The places are held by {listed(holders, _MOST_HOLDERS)}."

    def _holder(self, run: Snapshot, job: Node) -> str:
        lost = " (lost: mark it to free its place)" if run.record(job).state is State.LOST else ""
        return self._short(f"{run.run.id}/{job.path}") + lost

    def _short(self, run_and_path: str) -> str:
        run, _, path = run_and_path.partition("/")
        if self._connection.caller.is_limited and not self._runs.find(run):
            return "a job of another project"
        return path if run == self._snapshot.run.id else f"{path} of run {run}"


def _place_in_queue(run: RunRecord) -> tuple[str, int]:
    return run.date, run.submitted_at


def _about_set_aside(run: RunRecord) -> list[str]:
    return [
        f"The manager set the run aside because of this fault: {printable(run.set_aside or '')}",
        f"To end it and its jobs: jobnet kill {run.id}",
    ]


def _limit_command(full: Placement) -> str:
    return shlex.join(["jobnet", "limit", full.host, *(["--class", full.class_name] if full.class_name else [])])
