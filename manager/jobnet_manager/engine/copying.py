"""Making the copies of a `for_each` over an output, and giving them up when their source has run again.

Until it has copies, such a `for_each` counts as one job. So it can be seen, held, bypassed, failed, marked and rerun
by the rules for jobs. `model/copies.py` tells how the copies are numbered.
"""

from collections.abc import Sequence

from jobnet.model.conditions import how_it_ended
from jobnet.model.item_lists import unpack_items
from jobnet.model.links import MAX_LINKS, count_links
from jobnet.model.plan import MAX_UNITS
from jobnet.model.records import Batch, StoredList
from jobnet.model.states import ENDED_WELL, Reason, State
from jobnet_manager.engine import deadlines, groups, linking, results
from jobnet_manager.engine.state import Unit

_MOST_PATH_CHARACTERS = 256 * 1024 * 1024


def start(group: Unit) -> None:
    """For one whose turn has come, and which has no copies."""
    source, run = group.source(), group.run
    run.engine.waits.run_changed(run.record)  # A wait may name one of its copies.
    if not (stored := list_for(group)):
        _end_without_a_list(group, source)
        return
    try:
        items = items_for(group, stored)
    except ValueError as error:
        fix = f"Mend that, and rerun {source.path}."
        results.end_job(group, State.FAILED, None, f"The list {stored.output} of {source.path} {error}. {fix}")
        return
    add_batch(group, stored, len(items))
    groups.start(group)


def items_for(group: Unit, stored: StoredList) -> Sequence[str]:
    """Raises ValueError if the list cannot be made into copies."""
    items = unpack_items(group.run.read_list(stored))
    _check_size(group, [item for item in items if item not in group.copies.indexes])
    return items


def add_batch(group: Unit, stored: StoredList, count: int) -> None:
    """Give it the copies of this list. Any that it has, and that the list lacks, must be pending."""
    group.record.batches += (Batch(stored, len(group.run.units)),)
    _set_copies(group, count)
    deadlines.look_again(group)


def drop_outdated_copies(group: Unit) -> None:
    """For a pending one. It keeps its copies while any has a result, such as a lost job that a rerun left."""
    record = group.record
    if record.pending_end_state or record.batches[-1].source == list_for(group):
        return
    if all(unit.record.state is State.PENDING for unit in group.walk()):
        record.started_at = record.idle_since = record.counts = None
        record.idle_ms = 0
        _set_copies(group, 0)


def list_for(group: Unit) -> StoredList | None:
    return next((stored for stored in group.source().record.lists if stored.output == group.step.items_from), None)


def _end_without_a_list(group: Unit, source: Unit) -> None:
    name, record = group.step.items_from, source.record
    if record.state is State.BYPASSED:
        results.end_job(group, State.BYPASSED, None, f"Not needed: {source.path}, which lists its items, was bypassed.")
    elif record.state in ENDED_WELL and not record.marked:
        results.end_job(group, State.BYPASSED, None, f"Not needed: {source.path} wrote no {name}.")
    else:
        how = f"was marked {record.state}" if record.marked else how_it_ended(record.state)
        message = (
            f"Its items are not known, as {source.path} {how} and wrote no {name}. "
            f"Rerun {source.path}, or mark {group.path} succeeded if there is nothing to do."
        )
        results.end_job(group, State.FAILED_TO_START, Reason.SPAWN_ERROR, message)


def _check_size(group: Unit, new_items: list[str]) -> None:
    run, step = group.run, group.step
    if len(run.units) + len(new_items) * step.size > MAX_UNITS:
        raise ValueError(f"would take the run past the limit of {MAX_UNITS:,} units")
    if run.copied_links + len(new_items) * count_links(step) > MAX_LINKS:
        raise ValueError(f"would take the run past the limit of {MAX_LINKS:,} links between units")
    characters = sum(len(group.path) + len(item) for item in new_items) * step.size
    if run.copied_path_characters + characters > _MOST_PATH_CHARACTERS:
        raise ValueError("would take the paths of the run's units past the limit of 256 MiB")


def _set_copies(group: Unit, count: int) -> None:
    """Give it the copies of its last batch, or none. All that come or go are pending, so no count of states changes."""
    run, record = group.run, group.record
    record.copy_count = count
    linking.attach_copies(group, group.copies.indexes)
    linking.link_pending(group)
    jobs = count * group.step.job_count() + sum(copy.record.added_jobs for copy in group.children)
    change = max(jobs, 1) - 1 - record.added_jobs
    for outer in group.lineage():
        outer.record.added_jobs += change
        outer.touch()
    run.record.job_count += change
    run.engine.effort += count * group.step.size
