"""Where a job stands in one of the manager's lines, worked out from the records of all live runs."""

from collections.abc import Iterable

from jobnet.client.snapshot import Snapshot
from jobnet.model.nodes import Node
from jobnet.model.states import UNDER_WAY, State


def resource_users(runs: Iterable[Snapshot], own: Snapshot, waiter: Node) -> tuple[list[tuple[Snapshot, Node]], int]:
    """The jobs that hold the waiter's resource, and how many are ahead of it in line."""
    mine, holders, ahead = _place(own, waiter, own.record(waiter).queued_at), [], 0
    for run in runs:
        if not any(step.uses == waiter.step.uses for step in run.plan.root.walk()):
            continue
        jobs = [node for node in run.root.walk() if node.kind == "job" and node.step.uses == waiter.step.uses]
        for job, record in zip(jobs, run.read(jobs), strict=True):
            if record.state in UNDER_WAY or record.state is State.LOST or record.awaits_member_since is not None:
                holders.append((run, job))
            elif record.queued_at is not None:
                ahead += _place(run, job, record.queued_at) < mine
    return holders, ahead


def ahead_for_a_member(runs: Iterable[Snapshot], own: Snapshot, waiter: Node) -> int:
    """How many jobs are ahead of the waiter in the line for its host group and class."""
    mine, need, ahead = _place(own, waiter, own.record(waiter).awaits_member_since), _need(own, waiter), 0
    for run in runs:
        run.read_all()
        for job in run.root.walk():
            if (since := run.record(job).awaits_member_since) is not None and _need(run, job) == need:
                ahead += _place(run, job, since) < mine
    return ahead


def _need(run: Snapshot, job: Node) -> tuple[str | None, str | None, bool]:
    record = run.record(job)
    return record.host_group, record.class_name, bool(job.step.command)


def _place(run: Snapshot, job: Node, since: int | None) -> tuple[int, ...]:
    """As the engine's `Line` orders jobs."""
    return -run.priority(job), since or 0, run.run.sequence, job.index
