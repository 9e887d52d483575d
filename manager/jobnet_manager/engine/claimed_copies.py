"""The copies of a `for_each` over an output, in a run whose broker has lost writes.

A source's list comes after its claim, and perhaps from another host than the claims of its copies. So a claim may name
a copy that the run cannot have yet, or the run may have the copies of an older list than its source now has.
"""

from itertools import takewhile

from jobnet.model.records import StoredList
from jobnet.model.states import ENDED, ENDED_WELL, UNDER_WAY, State
from jobnet_manager.engine import copying, rerun
from jobnet_manager.engine.moves import release_shares
from jobnet_manager.engine.state import Run, Unit


def can_make_copies(maker: Unit | None) -> bool:
    return bool(maker and maker.lacks_copies and maker.record.state is not State.FAILED and copying.list_for(maker))


def may_be_a_copy(run: Run, path: str) -> bool:
    """Whether the path leads into a `for_each` over an output, whatever its items are now."""
    outer = (run.root.find(path[:at]) for at, character in enumerate(path) if character == "[")
    return any(unit and unit.step.items_from for unit in takewhile(bool, outer))


def outdated(run: Run) -> dict[Unit, StoredList]:
    """Each `for_each` whose source has ended well again in a forgotten rerun, with the new list."""
    if len(run.units) == run.plan.root.size:  # It has made no copies.
        return {}
    return {
        group: stored
        for group in run.units
        if group.record.copy_count and not (group.is_former or group.record.pending_end_state)
        if group.record.state is not State.PENDING and group.source().record.outcome in ENDED_WELL
        if (stored := copying.list_for(group)) and stored != group.record.batches[-1].source
    }


def renew(group: Unit, stored: StoredList) -> bool:
    """Give it the new list's copies, of which those that it has keep their results. False if it cannot be yet."""
    try:
        items = set(copying.items_for(group, stored))
    except ValueError:
        return False
    leaving = [unit for copy in group.children if copy.item not in items for unit in copy.walk()]
    if any(unit.record.state in UNDER_WAY for unit in leaving):
        return False
    if group.record.state in ENDED:
        rerun.reset(group)
    for unit in leaving:
        rerun.reset(unit) if unit.record.state in ENDED else release_shares(unit)
    copying.add_batch(group, stored, len(items))
    return True
