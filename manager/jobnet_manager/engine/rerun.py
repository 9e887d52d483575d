"""Which units a rerun resets, and the resetting.

The choice is stored with the run before any unit is reset, so a rerun too large for one commit is still
carried out whole after a failover.
"""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import groupby
from typing import NamedTuple

from jobnet.errors import InputError, Outdated
from jobnet.model.messages import Order
from jobnet.model.plan import Plan
from jobnet.model.states import ENDED, ENDED_BADLY, ENDED_WELL, NOT_RUN, UNDER_WAY, State
from jobnet.text import counted, listed
from jobnet_manager.engine import correcting, results, wording
from jobnet_manager.engine.linking import relink
from jobnet_manager.engine.moves import move
from jobnet_manager.engine.rerun_outline import Outline
from jobnet_manager.engine.state import Cache, Join, Run, Unit

_ABOUT_LOST = "a lost job is rerun only if it is named, with --force. If you know how it ended, use `jobnet mark`."


class _Choice(NamedTuple):
    chosen: list[Unit]
    accepted: list[Unit]
    """The successes that came late, which a rerun of what went wrong lets count."""
    reopened: set[Unit]
    outline: Outline


def preview(run: Run, order: Order, corrected_plan: Plan | None) -> Outline:
    """What `begin` would do. It raises what that would, and changes nothing."""
    return _choose(run, order, corrected_plan).outline


def begin(run: Run, order: Order, corrected_plan: Plan | None) -> str:
    """Choose what runs again, and say so in words."""
    chosen, accepted, reopened, outline = _choose(run, order, corrected_plan)
    if order.most_repeats is not None and outline.repeats > order.most_repeats:
        raise Outdated(
            f"That would repeat {counted(outline.repeats, 'job')} that had succeeded, and you allowed for "
            f"{order.most_repeats:,}, so nothing was done. Look at the run again."
        )
    if corrected_plan:
        correcting.adopt(run, corrected_plan)
    run.record.rerun_at = run.engine.now
    if not (chosen or accepted):
        relink(run)
        run.root.touch()  # So that the run's record is stored, with its new version.
        return "No job needs to run again. The correction holds for those that have not started."
    for unit in () if order.only_failed else map(run.unit_at, order.paths):
        unit.record.skip = None
        unit.touch()
    for job in accepted:
        job.record.reported_late, job.record.message = False, wording.accepted(job.record.message)
        job.touch()
    run.cache = Cache()
    run.record.reopening = list(_ranges(sorted(unit.index for unit in reopened if unit.record.state in ENDED)))[::-1]
    carry_on(run, most=1)  # The outermost comes first, so the run is live again as soon as the order is answered.
    return outline.as_begun()


def _choose(run: Run, order: Order, corrected_plan: Plan | None) -> _Choice:
    """With nothing to repeat, a correction can still spare a live run a mistake that it has not reached."""
    units = [run.unit_at(path) for path in order.paths]
    named = [] if order.only_failed else units
    within = [] if named else list(dict.fromkeys(own for unit in units for own in unit.walk())) or run.units
    accepted = [job for job in within if job.record.reported_late and job.record.state in ENDED_WELL]
    if corrected_plan:
        correcting.check(run, corrected_plan, set(named if order.force else ()))
    with correcting.on_trial(run, corrected_plan) if corrected_plan else nullcontext():
        chosen = _from_named(run, named, order.force) if named else _what_went_wrong(run, within, accepted)
    if not (chosen or accepted or (corrected_plan and run.root.record.state not in ENDED)):
        if lost := _lost(within):
            raise InputError(f"Nothing failed, but {listed(lost)} may still be running: {_ABOUT_LOST}")
        if where := [unit.path for unit in units if unit.parent]:
            raise InputError(f"Nothing in {listed(where)} has failed, so there is nothing to finish.")
        raise InputError("Nothing in this run has failed. To repeat work, name its path or use --all.")
    reopened = _with_ancestors([run.root, *chosen, *accepted]).difference(accepted)
    _refuse_while_ending(reopened)
    left_as_lost = _lost(unit for unit in run.units if unit not in reopened)
    return _Choice(chosen, accepted, reopened, Outline(chosen, accepted, left_as_lost, taken_back=set(named)))


def carry_on(run: Run, most: int) -> None:
    """Reset some of the chosen units. Nothing in the run may start until all are."""
    ranges, is_old = run.record.reopening, run.engine.doubts.breaks.latest.follows(run.record)
    while ranges and most:
        first, end = ranges.pop()
        if first + 1 < end:
            ranges.append((first + 1, end))
        reset(unit := run.units[first])
        if is_old and unit.kind == "job":
            unit.record.rerun_at = run.record.rerun_at
        most -= 1
    run.root.put_on_agenda()
    if not ranges:
        relink(run)


def reset(unit: Unit) -> None:
    if unit.kind == "job":
        results.save_record(unit)
        results.reset(unit)
    else:
        old = unit.record
        unit.record = old.for_another_go()
        unit.record.started_at, unit.record.counts = old.started_at, old.counts
        if old.started_at is not None:
            unit.record.idle_ms, unit.record.idle_since = old.idle_ms, old.ended_at
        move(unit, State.PENDING)


def _from_named(run: Run, named: list[Unit], force: bool) -> list[Unit]:
    """The named units and all after them, however they ended."""
    for unit in named:
        if unit.record.state is State.PENDING and unit.record.retries:
            raise InputError(f"{unit.label} waits for a retry. Let it come, or end it with `jobnet kill` and rerun.")
        if unit.record.state is State.PENDING:
            raise InputError(f"{unit.label} has not run yet. See what keeps it back with `jobnet why`.")
        if unit.record.state in UNDER_WAY:
            raise InputError(f"{unit.label} is still {unit.record.state}. Wait for it, or end it with `jobnet kill`.")
    for outer in sorted(_with_ancestors(named).difference(named), key=lambda unit: unit.index):
        if outer.record.skip:
            fix = f"jobnet rerun {run.record.id} {outer.path or '--all'}"
            if outer.record.state is not State.BYPASSED:
                fix = f"jobnet release {run.record.id} {outer.path}".rstrip()
            raise InputError(f"Nothing in {outer.label} runs while its skip stands. To take that back: {fix}")
    affected, forced = _at_rest(run, {*named, *downstream(named)}), set(named if force else ())
    if lost := _lost(unit for unit in affected if unit not in forced):
        raise InputError(f"{listed(lost)} may still be running: {_ABOUT_LOST}")
    reopened = _with_ancestors(affected)
    for unit in sorted(_with_ancestors(named), key=lambda unit: unit.index):
        unchanged = unit.record.state in ENDED and not unit.open_upstream and reopened.isdisjoint(unit.predecessors())
        if unchanged and (dismissal := unit.dismissal()):
            raise InputError(
                f"{unit.label} would be {dismissal.state}. {dismissal.message} Rerun or mark the unit before it."
            )
    return [unit for unit in affected if unit.record.state in ENDED]


def _what_went_wrong(run: Run, within: list[Unit], accepted: list[Unit]) -> list[Unit]:
    """Those of `within` that failed, were killed or were skipped, and the unfinished and `always` units after them."""
    roots = [unit for unit in within if _needs_another_go(unit)]
    # Even if it was killed just as its last job ended well, it has to be summed up again.
    killed = [unit for unit in within if unit.kind != "job" and unit.record.state is State.KILLED]
    if not (roots or accepted or killed):
        return []
    later = downstream([*roots, *accepted, *killed])
    chosen, repeated = [], set[Unit | None]()
    for unit in _at_rest(run, {*roots, *later}):
        state = unit.record.state
        if unit.parent in repeated or (unit.when == "always" and unit in later):
            repeated.add(unit)
        repeats = unit in repeated and state in ENDED_WELL and not unit.record.reported_late
        if repeats or state in NOT_RUN or (unit.kind == "job" and state in ENDED_BADLY):
            chosen.append(unit)
    return [*killed, *_with_outdated_copies(run, chosen)]


def _with_outdated_copies(run: Run, chosen: list[Unit]) -> list[Unit]:
    """A `for_each` that runs again after its source has does so whole, as it gets new items."""
    reopened = _with_ancestors(chosen)
    if not (outdated := {group for group in reopened if group.record.copy_count and group.source() in reopened}):
        return chosen
    inside = _at_rest(run, outdated)
    if lost := _lost(inside):
        raise InputError(f"{listed(lost)} may still be running: {_ABOUT_LOST}")
    return list(dict.fromkeys([*chosen, *(unit for unit in inside if unit.record.state in ENDED)]))


def _needs_another_go(unit: Unit) -> bool:
    if unit.record.state in ENDED_BADLY:
        return unit.kind == "job"
    return unit.needs_only_a_rerun() and not (unit.parent and unit.parent.record.state in NOT_RUN)


def downstream(units: list[Unit]) -> set[Unit]:
    """All that comes after one of these, or after a jobnet that holds one."""
    found, passed, to_follow = set[Unit](), set[Join](), list(_with_ancestors(units))
    while to_follow:
        for join in to_follow.pop().next_joins():
            if join not in passed:
                passed.add(join)
                found.update(behind := join.behind())
                to_follow += behind
    return found


def _at_rest(run: Run, units: set[Unit]) -> list[Unit]:
    """These units and all inside them, in file order. None may be under way, or it would overlap what it depends on."""
    found: dict[Unit, None] = {}
    for unit in run.root.walk():
        if unit in units or unit.parent in found:
            found[unit] = None
    affected = list(found)
    if live := next((unit for unit in affected if unit.record.state in UNDER_WAY), None):
        raise InputError(
            f"{live.label} is still {live.record.state}, and comes after a unit that would run again. "
            "Wait for it, or end it with `jobnet kill`."
        )
    _refuse_while_ending(affected)
    return affected


def _refuse_while_ending(units: Iterable[Unit]) -> None:
    for unit in units:
        if (end_state := unit.record.pending_end_state) and unit.record.state not in ENDED:
            raise InputError(f"{unit.label} is still being {end_state}. Wait for it to end, then rerun.")


def _with_ancestors(units: Iterable[Unit]) -> set[Unit]:
    found: set[Unit] = set()
    for start in units:
        unit: Unit | None = start
        while unit and unit not in found:
            found.add(unit)
            unit = unit.parent
    return found


def _lost(units: Iterable[Unit]) -> list[str]:
    return [unit.path for unit in units if unit.kind == "job" and unit.record.state is State.LOST]


def _ranges(indexes: list[int]) -> Iterator[tuple[int, int]]:
    for _, pairs in groupby(enumerate(indexes), lambda pair: pair[1] - pair[0]):
        stretch = [index for _, index in pairs]
        yield stretch[0], stretch[-1] + 1
