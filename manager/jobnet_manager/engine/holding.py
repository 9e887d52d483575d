"""`hold`, `skip` and `release`: what an operator says of a unit before it starts. The last word counts."""

from jobnet.errors import InputError
from jobnet.model.messages import Order
from jobnet.model.records import Action
from jobnet.model.states import ENDED, NOT_RUN, State
from jobnet.text import listed
from jobnet_manager.engine import deadlines
from jobnet_manager.engine.moves import announce
from jobnet_manager.engine.state import Run, Unit


def hold(unit: Unit, order: Order) -> str:
    record = unit.record
    if record.state is not State.PENDING or record.pending_end_state:
        state = record.pending_end_state if record.state is State.PENDING else record.state
        raise InputError(
            f"{unit.label} is {state}, and only a pending unit can be held. Hold a unit that comes after it."
        )
    instead = " Its skip is taken back." if record.skip else ""
    _apply(unit, order)
    return f"Holding {unit.label}.{instead}"


def release(unit: Unit, order: Order) -> str:
    record = unit.record
    if record.skip and State.BYPASSED in (record.state, record.pending_end_state):
        again = f"{unit.run.record.id} {unit.path or '--all'}"
        raise InputError(f"{unit.label} has already been bypassed. To run it after all: jobnet rerun {again}")
    if not record.skip and (record.state is not State.PENDING or not unit.is_held(record)):
        raise InputError(f"{unit.label} is not held. See what keeps it back with `jobnet why`.")
    taken_back = " Its skip is taken back." if record.skip else ""
    _apply(unit, order)
    return f"Released {unit.label}.{taken_back}"


def skip(unit: Unit, order: Order) -> str:
    """A unit that ended without running can be skipped too, ahead of the rerun that would reach it."""
    _refuse_if_started(unit)
    _apply(unit, order)
    when = "if a rerun reaches it" if unit.record.state in ENDED else "when its turn comes"
    outputs = sorted({name for step in unit.step.walk() for name in step.outputs}) if unit.parent else []
    missing = f" Later jobs will not get its outputs: {listed(outputs)}." if outputs else ""
    return f"Skipping {unit.label}: it is bypassed {when}.{missing}"


def _refuse_if_started(unit: Unit) -> None:
    record = unit.record
    if record.state is State.BYPASSED:
        raise InputError(f"{unit.label} has already been bypassed.")
    if record.state not in ENDED and record.pending_end_state:
        raise InputError(f"{unit.label} is being {record.pending_end_state}. Wait for it to end.")
    has_results = record.started_at is not None and not NOT_RUN.issuperset(record.counts or ())
    if record.state in (State.PENDING, State.SKIPPED) and not record.retries and not has_results:
        return
    if unit.kind != "job":
        fix = "Skip the units in it that have not."
    elif record.state in ENDED:
        fix = "To go on without it, mark it succeeded and rerun."
    else:
        fix = "To go on without it, kill it, mark it succeeded, and rerun."
    now = "waits for a retry" if record.retries and record.state is State.PENDING else f"is {record.state}"
    raise InputError(f"{unit.label} has started and {now}, and only a unit that has not can be skipped. {fix}")


def _apply(unit: Unit, order: Order) -> None:
    record, was_skipped = unit.record, unit.record.skip
    if order.action == "skip":
        record.skip = f"Skipped by {order.by}{f': {order.note}' if order.note else '.'}"
    else:
        record.skip, record.held, record.hold_reason = None, order.action == "hold", None
    unit.touch()
    unit.put_on_agenda()
    if not unit.parent:
        unit.run.update_lineup()
    if was_skipped:
        deadlines.look_again(unit)


def apply_orders_ahead(run: Run) -> None:
    """Apply what was asked before the run existed. The commit that stores the effects empties the list.

    A unit that the plan lacks may be there under another name, so a hold or skip of it holds the whole run.
    """
    orders, run.record.orders_ahead = run.record.orders_ahead, []
    unmet: dict[str, Order] = {}
    for order in orders:
        paths = tuple(filter(None, order.paths))
        _add_to_history(run, Action(order.at or run.engine.now, order.by, order.action, paths, order.note, order.id))
        for path in order.paths or ("",):
            if unit := run.root.find(path):
                _apply(unit, order)
            elif order.action == "release":
                unmet.pop(path, None)
            else:
                unmet[path] = order
    if unmet and not run.root.record.skip:
        asked = listed([f"{order.by} asked to {order.action} {path}" for path, order in unmet.items()])
        reason = f"{asked}, which this run's definition does not have."
        run.root.record.held, run.root.record.hold_reason = True, reason
        run.update_lineup()
        _add_to_history(run, Action(run.engine.now, "manager", "hold", (), reason))
        announce("blocked", run.root)


def _add_to_history(run: Run, action: Action) -> None:
    run.engine.decisions.history.append((run.record.id, action))
