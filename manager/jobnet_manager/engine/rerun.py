"""Which units a rerun resets, and the resetting.

The choice is stored with the run before any unit is reset, so a rerun too large for one commit is still
carried out whole after a failover.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

from jobnet.errors import InputError
from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED, ENDED_BADLY, ENDED_WELL, UNDER_WAY, State
from jobnet.text import counted, listed
from jobnet_manager.engine import results
from jobnet_manager.engine.run import Run, Unit

_NOT_RUN = (State.SKIPPED, State.BYPASSED)


def begin(run: Run, named: list[Unit], force: bool) -> str:
    chosen, accepted = (_named(run, named, force), []) if named else _what_went_wrong(run)
    reopened = _with_ancestors([*chosen, *accepted])
    for unit in reopened:
        if unit.record.state not in ENDED and unit.record.fate:
            raise InputError(f"{unit.label} is still being {unit.record.fate}. Wait for it to end, then rerun.")
    for job in accepted:
        job.record.late = False
        job.touch()
    indexes = {unit.index for unit in reopened if unit.record.state in ENDED} - {job.index for job in accepted}
    run.record.reopening = list(_ranges(sorted(indexes)))[::-1]
    run.record.failure_told = False
    run.root.touch()
    run.root.schedule()
    carry_on(run, most=1)
    lost = _lost(unit for unit in run.units if unit.index not in indexes)
    left = f" Left as lost: {listed(lost)}. Name one with --force, or mark it." if lost else ""
    return f"Rerunning {counted(sum(unit.kind == 'job' for unit in chosen), 'job')}.{left}"


def carry_on(run: Run, most: int) -> None:
    """Reset some of the chosen units. Nothing in the run may start until all are."""
    ranges = run.record.reopening
    while ranges and most:
        first, end = ranges.pop()
        if first + 1 < end:
            ranges.append((first + 1, end))
        _reset(run.units[first])
        most -= 1
    if not ranges:
        run.relink()


def _reset(unit: Unit) -> None:
    old = unit.record
    if unit.kind != "job":
        unit.record = UnitRecord(old.state, started_at=old.started_at, counts=old.counts, held=old.held)
        unit.move(State.PENDING)
        return
    if old.sent_at is not None and not old.marked:
        results.archive(unit, old)
    results.reset(unit)


def _named(run: Run, named: list[Unit], force: bool) -> list[Unit]:
    """The named units and all after them, however they ended."""
    for unit in named:
        if unit.record.state is State.PENDING:
            raise InputError(f"{unit.label} has not run yet. See what keeps it back with `jobnet why`.")
    affected = _downstream(run, named)
    if lost := _lost(unit for unit in affected if not force or unit not in named):
        raise InputError(
            f"{listed(lost)} may still be running: a lost job is rerun only if it is named, with --force. "
            "If you know how it ended, use `jobnet mark`."
        )
    reopened = _with_ancestors(affected)
    for unit in _with_ancestors(named):
        unchanged = unit.record.state in ENDED and not unit.waits and reopened.isdisjoint(unit.predecessors())
        if unchanged and (dismissal := unit.judge()):
            raise InputError(
                f"{unit.label} would be {dismissal.state} again. {dismissal.message} Rerun or mark the unit before it."
            )
    return [unit for unit in affected if unit.record.state in ENDED]


def _what_went_wrong(run: Run) -> tuple[list[Unit], list[Unit]]:
    """The units to run again, and the jobs whose late success now counts."""
    accepted = [job for job in run.units if job.record.late and job.record.state in ENDED_WELL]
    roots = [unit for unit in run.units if _needs_another_go(unit)]
    # Killed just as its last job ended well: it only has to be summed up again.
    hollow = [unit for unit in run.units if unit.kind != "job" and unit.record.state is State.KILLED]
    if not (roots or accepted or hollow):
        if lost := _lost(run.units):
            raise InputError(
                f"Nothing failed, but {listed(lost)} may still be running: a lost job is rerun only if it is "
                "named, with --force. If you know how it ended, use `jobnet mark`."
            )
        raise InputError("Nothing in this run has failed. To repeat work, name its path or use --all.")
    chosen, repeat_until = hollow, 0
    for unit in _downstream(run, roots, after=[*accepted, *hollow]):
        state = unit.record.state
        if unit.when == "always":
            repeat_until = max(repeat_until, unit.end)
        repeats = unit.index < repeat_until and state in ENDED_WELL and not unit.record.late
        if repeats or state in _NOT_RUN or (unit.kind == "job" and state in ENDED_BADLY):
            chosen.append(unit)
    return chosen, accepted


def _needs_another_go(unit: Unit) -> bool:
    if unit.record.state in ENDED_BADLY:
        return unit.kind == "job"
    return unit.is_overdue() and not (unit.parent and unit.parent.record.state in _NOT_RUN)


def _downstream(run: Run, roots: list[Unit], after: Iterable[Unit] = ()) -> list[Unit]:
    """In file order: the roots, all that depends on them or on `after`, and all inside any of those."""
    covered, followed = bytearray(len(run.units)), set[Unit]()
    to_cover, to_follow = list(roots), list(after)
    while to_cover or to_follow:
        if to_cover:
            if not covered[(unit := to_cover.pop()).index]:
                covered[unit.index : unit.end] = b"\1" * (unit.end - unit.index)
                to_follow.append(unit)
        elif (unit := to_follow.pop()) not in followed:
            followed.add(unit)
            to_cover += unit.successors or ()
            to_follow += [unit.parent] if unit.parent else []
    affected = [unit for unit in run.units if covered[unit.index]]
    if live := next((unit for unit in affected if unit.record.state in UNDER_WAY), None):
        raise InputError(
            f"{live.label} is still {live.record.state}, and the rerun would reach it. "
            "Wait for it, or end it with `jobnet kill`."
        )
    return affected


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
