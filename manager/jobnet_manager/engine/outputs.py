"""The outputs that reach a job: those of every unit that it, or a jobnet above it, depends on."""

from collections.abc import Iterable, Iterator

from jobnet_manager.engine.state import Join, Outputs, Run, Unit

_MOST_CACHED = 500_000
"""Values, in one run. Each link of a chain has all the outputs before it, so keeping them all could take gigabytes."""


def reaching(job: Unit) -> dict[str, str]:
    if not job.run.has_outputs:
        return {}
    written = _merged(job.run, [_before(job.run, unit.join) for unit in job.lineage() if unit.join])
    return {name: value for name, (_, value) in written.items()}


def _before(run: Run, join: Join) -> Outputs:
    """The outputs of the units upstream of a join, among the siblings that it belongs to."""
    cache = run.cache
    if (outputs := cache.outputs_before.get(join)) is None:
        outputs = _merged(run, _parts_upstream(run, join))
        if cache.output_count > _MOST_CACHED:
            cache.outputs_before, cache.output_count = {}, 0
        cache.outputs_before[join] = outputs
        cache.output_count += len(outputs)
    return outputs


def _parts_upstream(run: Run, start: Join) -> Iterator[Outputs]:
    """Walks back only as far as joins whose outputs are known, and without recursion, as chains can be long."""
    seen: set[Join | Unit] = set()
    to_follow = [start]
    while to_follow:
        for unit in to_follow.pop().before():
            if unit in seen:
                continue
            seen.add(unit)
            yield _written_in(unit)
            if unit.join and unit.join not in seen:
                seen.add(unit.join)
                if (known := run.cache.outputs_before.get(unit.join)) is None:
                    to_follow.append(unit.join)
                else:
                    yield known


def _written_in(unit: Unit) -> Outputs:
    known = unit.run.cache.outputs_in
    if (outputs := known.get(unit)) is None:
        inside = list(unit.walk())
        unit.run.engine.effort += len(inside)
        last = {name: text for job in inside for name, text in (job.record.outputs or {}).items()}
        # Only units that do not hold each other are compared, so the unit's place stands for its jobs'.
        place = tuple(outer.step.offset for outer in unit.lineage()) if last else ()
        outputs = {name: (place, text) for name, text in last.items()}
        if unit.kind != "job":
            known[unit] = outputs
    return outputs


def _merged(run: Run, parts: Iterable[Outputs]) -> Outputs:
    """Changes none of the parts, and shares one if it is the whole answer."""
    filled = list({id(part): part for part in parts if part}.values())
    run.engine.effort += sum(map(len, filled))
    if len(filled) == 1:
        return filled[0]
    merged: Outputs = {}
    for part in filled:
        contested = {name: max(merged[name], part[name]) for name in merged.keys() & part.keys()}
        merged |= part
        merged |= contested
    return merged
