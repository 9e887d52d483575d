"""The outputs that reach a job: those of every unit that it, or a jobnet above it, depends on."""

from collections.abc import Iterable

from jobnet_manager.engine.state import Outputs, Unit


def reaching(job: Unit) -> dict[str, str]:
    if not job.run.has_outputs:
        return {}
    written = _merged(_before(unit) for unit in job.lineage() if unit.after)
    return {name: value for name, (_, value) in written.items()}


def _before(unit: Unit) -> Outputs:
    """The outputs of the siblings upstream of a unit. Cached, and found without recursion, as chains can be long."""
    known, stack = unit.run.outputs_before, [unit]
    while stack:
        if stack[-1] in known:
            stack.pop()
            continue
        earlier = stack[-1].predecessors()
        if missing := [other for other in earlier if other not in known]:
            stack += missing
        else:
            known[stack.pop()] = _merged(part for other in earlier for part in (known[other], _written_in(other)))
    return known[unit]


def _written_in(unit: Unit) -> Outputs:
    known = unit.run.outputs_in
    if unit not in known:
        inside = unit.run.units[unit.index : unit.end]
        known[unit] = {name: (job.index, text) for job in inside for name, text in (job.record.outputs or {}).items()}
    return known[unit]


def _merged(parts: Iterable[Outputs]) -> Outputs:
    """Changes none of the parts, and shares one if it is the whole answer."""
    filled = [part for part in parts if part]
    if len(filled) == 1:
        return filled[0]
    merged: Outputs = {}
    for part in filled:
        for name, written in part.items():
            merged[name] = max(written, merged.get(name, written))
    return merged
