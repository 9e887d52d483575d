"""Building a run's units from its plan, and deriving their links and counters from their records."""

from collections.abc import Mapping
from itertools import islice

from jobnet.model.copies import Copies
from jobnet.model.links import Links, count_links
from jobnet.model.nodes import Node
from jobnet.model.plan import Step
from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED, UNDER_WAY, State
from jobnet_manager.engine import deadlines
from jobnet_manager.engine.moves import take_permit, unblock_successors
from jobnet_manager.engine.state import Cache, Join, Run, Unit


def build(run: Run, records: Mapping[int, UnitRecord]) -> None:
    """Make the run's units. One with no stored record is pending."""
    _add(run, run.root, records, _links_in(run.plan.root))
    if len(run.units) > run.plan.root.size:
        _order_by_index(run)


def attach_copies(group: Unit, made: Mapping[str, int], records: Mapping[int, UnitRecord] = {}) -> None:
    """Give a `for_each` over an output the copies that its record tells of. Those in `made` exist already."""
    run, step = group.run, group.step
    group.set_copies(Copies(group.record, step.size, run.read_list))
    if not group.record.batches:
        return
    copies = {item: run.units[index] for item, index in made.items()}
    links, links_a_copy = _links_in(step), count_links(step)
    for item, index in group.copies.indexes.items():
        if item not in copies:
            copies[item] = Unit(step, group, index, item)
            _add(run, copies[item], records, links)
            run.copied_links += links_a_copy
            run.copied_path_characters += len(copies[item].path) * step.size
    group.children = [copies.pop(item) for item in group.copies.items] if group.copies.count else ()
    for unit in (unit for former in copies.values() for unit in former.walk()):
        unit.is_former = True
        _clear_counters(unit)
    if "jobs_by_path" in vars(run):
        run.jobs_by_path.update((unit.path, unit) for unit in group.walk() if unit.kind == "job")


def attach_last_jobs(run: Run) -> None:
    """Make the units of the plain jobs that have been put at the end of its plan's root."""
    root = run.root
    root.step = run.plan.root
    jobs = list(Node.expand(root, range(len(root.children), len(root.step.steps))))
    for job in jobs:
        _add(run, job, {}, {})
        _clear_counters(job)
        run.jobs_by_path[job.path] = job
    root.children = run.units[1:]
    root.open_children += len(jobs)


def link_pending(group: Unit) -> None:
    """Derive the counters inside a unit in which all is pending."""
    group.open_children, group.permits_taken, group.permit_line = len(group.children), 0, None
    for unit in islice(group.walk(), 1, None):
        _clear_counters(unit)
        unit.open_children, unit.is_former = len(unit.children), False


def _order_by_index(run: Run) -> None:
    """A run that a client read in pieces as it grew may have a gap, which former units fill."""
    taken = {unit.index for unit in run.units}
    for index in set(range(max(taken))) - taken:
        _add(run, filler := Unit(Step(""), run.root, index), {}, {})
        filler.is_former = True
    run.units.sort(key=lambda unit: unit.index)


def _links_in(step: Step) -> dict[int, Links]:
    return {id(inner): Links(inner) for inner in step.walk() if any(child.after for child in inner.steps)}


def _add(run: Run, unit: Unit, records: Mapping[int, UnitRecord], links: Mapping[int, Links]) -> None:
    unit.run, unit.record = run, records.get(unit.index) or UnitRecord()
    unit.join, unit.leads_to, unit.joins, unit.is_on_agenda, unit.is_former = None, (), (), False, False
    unit.children = () if unit.kind == "job" else list(Node.expand(unit))
    run.units.append(unit)
    for child in unit.children:
        _add(run, child, records, links)
    if unit.step.items_from and not unit.is_copy:
        attach_copies(unit, {}, records)
    if unit.kind == "jobnet" and (own := links.get(id(unit.step))):
        unit.joins = [Join(unit, own, number) for number in range(len(own.before))]
        for position, number in own.join_of.items():
            unit.children[position].join = unit.joins[number]
        for position, numbers in own.leads_to.items():
            unit.children[position].leads_to = numbers


def relink(run: Run) -> None:
    """Derive the counters from the records, and put every unit that could move on the agenda."""
    run.cache = Cache()
    # A run that ended before runs counted their lost jobs has none in its record, and holds up no other.
    if run.root.record.state not in ENDED or run.record.lost_jobs:
        run.lost_jobs = {unit for unit in run.units if unit.record.lost_attempts and unit.record.may_still_run}
    run.commands_under_way = sum(
        bool(unit.step.command) and unit.kind == "job" for unit in run.units if unit.record.state in UNDER_WAY
    )
    run.update_lineup()
    units = list(run.root.walk()) if len(run.units) > run.plan.root.size else run.units
    for unit in units:
        _clear_counters(unit)
        _restore_resource(unit)
        if unit.record.state not in ENDED:
            _restore_open(unit)
    for group in reversed(units):  # Innermost first, so that a group knows of the lost jobs in it.
        for child in group.children:
            if child.record.state in ENDED and not child.join:
                unblock_successors(child)
    deadlines.restore(run)


def discard(run: Run) -> None:
    """Break the run's cycles, so that its memory comes back now and not at some later collection."""
    for unit in run.units:
        unit.children, unit.joins, unit.join, unit.lost_upstream = (), (), None, None
    run.units, run.cache, run.lost_jobs, run.paused_units = [], Cache(), set(), set()
    run.jobs_giving_way.clear()
    run.pieces.clear()
    vars(run).pop("jobs_by_path", None)


def _clear_counters(unit: Unit) -> None:
    unit.open_children = unit.permits_taken = 0
    unit.has_permit = unit.wants_permit = False
    unit.wanted_permit_at = 0
    unit.permit_line = unit.lost_upstream = None
    for join in unit.joins:
        join.reset()


def _restore_resource(job: Unit) -> None:
    if job.step.uses and (resource := job.resource):
        if job.record.state in UNDER_WAY or job.record.is_lost_with_its_place:
            resource.holders.add(job)
        elif job.record.queued_at is not None:
            resource.join_line(job)


def _restore_open(unit: Unit) -> None:
    record, parent, engine = unit.record, unit.parent, unit.run.engine
    if record.host and record.state in UNDER_WAY and unit.attempt not in engine.under_way[record.host]:
        engine.under_way[record.host][unit.attempt] = unit
        engine.backlog.add(unit, record.host)
        engine.host_groups.count(unit, record.host)
        engine.host_groups.watch(unit)
    if record.held_back_for:
        engine.backlog.join_line(unit)
    if record.has_permit:
        take_permit(unit)
    if parent:
        parent.open_children += 1
    if not parent or parent.record.state is State.RUNNING or parent.record.pending_end_state:
        unit.put_on_agenda()
