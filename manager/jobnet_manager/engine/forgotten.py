"""Runs that came back from hosts' journals without their definition.

Such a run is `lost`, whatever its jobs do. Its plan is a stand-in that lists the known jobs under their whole paths, so
that they can be seen and killed like any others. `rerun --from` puts the real plan in its place, and `mark` closes it.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from jobnet.errors import InputError
from jobnet.model.claims import Claim
from jobnet.model.messages import Ended, Order
from jobnet.model.plan import Plan, Step
from jobnet.model.records import Action
from jobnet.model.states import UNDER_WAY, State
from jobnet.text import counted
from jobnet_manager.engine import groups, linking, orders, progress
from jobnet_manager.engine.moves import move
from jobnet_manager.engine.state import Run

_UNKNOWN = "(not known)"
_FORGOTTEN = (
    "The broker lost this run and its definition, so it has only the jobs that hosts remember. "
    "Go on with `jobnet rerun {id} --from FILE`, or close it with `jobnet mark {id} succeeded|failed`."
)


def empty_stand_in(name: str, given: tuple[str, ...]) -> Plan:
    return Plan(Step(name), given=given)


def with_jobs(stand_in: Plan, claims: Mapping[str, Claim]) -> Plan:
    """`claims` has one for each job that it lacks, by path. New jobs go last, so the others keep their indexes."""
    known, new = stand_in.root.steps, list[Step]()
    for offset, (path, claim) in enumerate(claims.items(), len(known)):
        new.append(step := Step(path, offset=offset, command=_UNKNOWN))
        if isinstance(claim, Ended):
            step.outputs = tuple(claim.outputs)
            if claim.exit_code is None and not claim.state:  # Only a wait ends well with no process.
                step.command, step.wait_file = "", _UNKNOWN
    steps = known + tuple(new)
    return replace(stand_in, root=replace(stand_in.root, steps=steps, size=1 + len(steps)))


def add_jobs(run: Run, claims: Mapping[str, Claim]) -> None:
    """Grow the run where it stands, without a visit to the jobs that it has. The caller stores the new plan."""
    run.plan = with_jobs(run.plan, claims)
    run.record.job_count += len(claims)
    linking.attach_last_jobs(run)
    run.root.touch()


def call_lost(run: Run, paths: Iterable[str]) -> None:
    """Its times widen to take in those of these jobs, which have just been claimed."""
    root, jobs = run.root.record, [job.record for path in paths if (job := run.jobs_by_path.get(path))]
    starts = [root.started_at, *(job.started_at or job.sent_at for job in jobs)]
    root.started_at = min(filter(None, starts), default=run.record.submitted_at)
    root.ended_at = max([root.started_at, *filter(None, (root.ended_at, *(job.ended_at for job in jobs)))])
    if not root.marked:
        move(run.root, State.LOST, message=_FORGOTTEN.format(id=run.record.id))


def carry_out(run: Run, order: Order) -> str:
    """Any order but a rerun that brings the definition."""
    orders.subject_of(run, order)
    units = [run.unit_at(path) for path in order.paths if path]
    if order.action == "kill":
        done = _kill(run, [job.index for job in units or run.units[1:]])
    elif order.action == "mark" and not units and order.state in (State.SUCCEEDED, State.FAILED):
        done = _close(run, order.state, f"Marked {order.state} by {order.by}: {order.note}")
    else:
        raise InputError(_FORGOTTEN.format(id=run.record.id))
    typed = f"{order.action} {order.state or ''}".strip()
    action = Action(run.engine.now, order.by, typed, tuple(job.path for job in units), order.note, order.id)
    run.engine.decisions.history.append((run.record.id, action))
    return done


def _kill(run: Run, indexes: Sequence[int]) -> str:
    groups.set_markers(run.root, stands=False)  # The client set them, with the order.
    live = [job for index in indexes if (job := run.units[index]).record.state in UNDER_WAY]
    for job in live:
        progress.kill(job, "")
    return f"Killing {counted(len(live), 'job')}." if live else "None of those jobs is running."


def _close(run: Run, state: State, message: str) -> str:
    if run.commands_under_way:
        raise InputError(
            f"It still has {counted(run.commands_under_way, 'job')} running. "
            f"Wait for that, or end it with `jobnet kill {run.record.id}`."
        )
    for job in (job for job in run.units[1:] if job.record.lost_attempts):
        job.record.retired_attempts, job.record.lost_attempts = job.record.lost_attempts, None
        job.touch()
    run.lost_jobs.clear()
    run.root.record.marked = True
    move(run.root, state, message=message)
    return f"Marked {run.record.name} {state}."
