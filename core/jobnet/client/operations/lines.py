"""Who stands where in the manager's lines, worked out from the records of all live runs."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from jobnet.client.operations.connection import Connection
from jobnet.client.operations.records import RecordOperations
from jobnet.client.snapshot import Snapshot
from jobnet.model.access import Caller
from jobnet.model.nodes import Node
from jobnet.model.states import UNDER_WAY, State

User = tuple[Snapshot, Node]


class Users(NamedTuple):
    holders: list[User]
    waiters: list[User]
    """In the order of the line."""


def runs_in_lines(connection: Connection) -> Iterator[Snapshot]:
    """The live runs that have begun. All projects share the lines, so name none that the caller may not see."""
    whole = connection.for_caller(Caller(connection.caller.name))
    records = RecordOperations(whole)
    begun = (run for run in whole.runs.open() if not run.set_aside and run.state is not State.PENDING)
    return (Snapshot(records, run) for run in begun)


def at_resources(runs: Iterable[Snapshot], names: Collection[str]) -> dict[str, Users]:
    found = {name: Users([], []) for name in names}
    for run in runs:
        if not any(step.uses in names for step in run.plan.root.walk()):
            continue
        jobs = [node for node in run.root.walk() if node.kind == "job" and node.step.uses in names]
        for job, record in zip(jobs, run.read(jobs), strict=True):
            if record.state in UNDER_WAY or record.state is State.LOST or record.awaits_member_since is not None:
                found[job.step.uses].holders.append((run, job))
            elif record.queued_at is not None:
                found[job.step.uses].waiters.append((run, job))
    for users in found.values():
        users.waiters.sort(key=_place_for_a_resource)
    return found


def at_group(runs: Iterable[Snapshot], group: str) -> Users:
    """Its holders are the jobs that it has given to a member."""
    users = Users([], [])
    for run in runs:
        run.read_all()
        for job in run.root.walk():
            if (record := run.record(job)).host_group != group:
                continue
            if record.awaits_member_since is not None:
                users.waiters.append((run, job))
            elif record.state in UNDER_WAY:
                users.holders.append((run, job))
    users.waiters.sort(key=_place_for_a_member)
    return users


def resource_users(runs: Iterable[Snapshot], own: Snapshot, waiter: Node) -> tuple[list[User], int]:
    """The jobs that hold the waiter's resource, and how many are ahead of it in line."""
    holders, waiters = at_resources(runs, [waiter.step.uses])[waiter.step.uses]
    mine = _place_for_a_resource((own, waiter))
    return holders, sum(_place_for_a_resource(other) < mine for other in waiters)


def ahead_for_a_member(runs: Iterable[Snapshot], own: Snapshot, waiter: Node) -> int:
    """How many jobs are ahead of the waiter in the line for its host group and class."""
    mine, need = _place_for_a_member((own, waiter)), _need(own, waiter)
    waiters = at_group(runs, own.record(waiter).host_group or "").waiters
    return sum(_need(*other) == need and _place_for_a_member(other) < mine for other in waiters)


def _place_for_a_resource(user: User) -> tuple[int, ...]:
    run, job = user
    return _place(run, job, run.record(job).queued_at)


def _place_for_a_member(user: User) -> tuple[int, ...]:
    run, job = user
    return _place(run, job, run.record(job).awaits_member_since)


def _need(run: Snapshot, job: Node) -> tuple[str | None, str | None, bool]:
    record = run.record(job)
    return record.host_group, record.class_name, bool(job.step.command)


def _place(run: Snapshot, job: Node, since: int | None) -> tuple[int, ...]:
    """As the engine's `Line` orders jobs."""
    return -run.priority(job), since or 0, run.run.sequence, job.index
