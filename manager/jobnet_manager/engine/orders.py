"""Operators' commands. Each is checked in full before it changes anything."""

from jobnet.errors import InputError
from jobnet.model.messages import Ended, Order, attempt_id
from jobnet.model.plan import Plan
from jobnet.model.records import Action
from jobnet.model.stamps import require_as_seen, unit_stamp
from jobnet.model.states import ENDED, Reason, State
from jobnet.text import counted
from jobnet_manager.engine import groups, holding, progress, reordering, rerun, results, sending
from jobnet_manager.engine.linking import relink
from jobnet_manager.engine.moves import move
from jobnet_manager.engine.state import Cache, Run, Unit


def carry_out(run: Run, order: Order, corrected_plan: Plan | None) -> str:
    """Returns what was done, in words."""
    unit = subject_of(run, order)
    match order.action:
        case "rerun":
            done = rerun.begin(run, order, corrected_plan)
        case "kill":
            done = _kill(unit, order)
        case "mark":
            done = _mark(unit, order)
        case "hold":
            done = holding.hold(unit, order)
        case "release":
            done = holding.release(unit, order)
        case "skip":
            done = holding.skip(unit, order)
        case "priority":
            done = reordering.set_priority(unit, order)
    paths = tuple(filter(None, order.paths))
    action = Action(run.engine.now, order.by, _as_typed(order), paths, order.note, order.id)
    run.engine.decisions.history.append((run.record.id, action))
    return done


def subject_of(run: Run, order: Order) -> Unit:
    """The first unit that an order names. Raises Outdated if that is no longer as the order's giver saw it."""
    unit = run.unit_at(order.paths[0]) if order.paths else run.root
    if order.seen:
        record = unit.record
        now = "held" if record.state is State.PENDING and unit.is_held(record) else record.state.replace("_", " ")
        now += " by a mark" if record.marked else f" (attempt {record.attempt})" if record.attempt > 1 else ""
        now += ", and to be skipped" if record.skip and record.state is not State.BYPASSED else ""
        require_as_seen(order.seen, unit_stamp(run.record, record, unit.kind == "job"), unit.label, now)
    return unit


def _as_typed(order: Order) -> str:
    words: list[str] = [order.action, order.state] if order.state else [order.action]
    if order.action == "rerun" and "" in order.paths:
        words.append("--all")
    if order.only_failed:
        words.append("--failed")
    if order.action == "priority":
        words.append(f"--to {order.priority}")
    if order.force:
        words.append("--force")
    return " ".join(words)


def _kill(unit: Unit, order: Order) -> str:
    run, lost_attempts = unit.run, 0
    for job in unit.walk() if unit.parent else run.units:  # A former copy may have one too.
        for number, host in (job.record.lost_attempts or {}).items():
            end_if_unstarted = Ended(attempt_id(run.record.id, job.path, number), "killed", Reason.REQUESTED)
            sending.stop_attempt(run.engine, host, end_if_unstarted)
            lost_attempts += 1
    if unit.lacks_copies:
        groups.set_markers(unit, stands=False)  # The client may have seen copies that it has since given up.
    if unit.record.state in ENDED:
        if unit.kind != "job":
            groups.set_markers(unit, stands=False)  # The client set them, with the order.
        if lost_attempts:
            return f"Killing {counted(lost_attempts, 'lost job')}, if still running."
        return f"{unit.label} had already ended: {unit.record.state}."
    if unit.kind != "job" and unit.index not in run.record.being_killed:
        run.record.being_killed.append(unit.index)
        groups.set_markers(unit, stands=True)
    progress.kill(unit, f"Killed by {order.by}.")
    return f"Killing {unit.label}."


def _mark(job: Unit, order: Order) -> str:
    record, run = job.record, job.run
    if order.state not in (State.SUCCEEDED, State.FAILED):
        raise InputError("A job can be marked `succeeded` or `failed`.")
    if job.kind != "job":
        raise InputError(f"{job.label} is not a job: its state follows from the jobs in it. Mark one of those.")
    if record.state not in ENDED:
        raise InputError(
            f"{job.path} is {record.state}, and only an ended job can be marked. "
            f"Wait for it, or end it with `jobnet kill`."
        )
    results.save_record(job)
    was_lost = record.outcome is State.LOST
    record.reported_late, record.marked = False, True
    move(job, order.state, message=f"Marked {order.state} by {order.by}: {order.note}")
    run.cache = Cache()
    if was_lost:
        relink(run)
    for group in job.ancestors():
        if group.record.state in ENDED:
            groups.conclude(group)
    stuck = any(unit.needs_only_a_rerun() for group in job.ancestors() for unit in group.children)
    return f"Marked {job.path} {order.state}." + (f" Go on with: jobnet rerun {run.record.id}" if stuck else "")
