"""Whether one plan can take another's place in a run.

A unit's record is stored under its index in file order, and its state follows from those of the units before it.
So a corrected plan may change what units do, but neither which there are nor their order.
"""

from collections.abc import Iterator
from itertools import zip_longest

from jobnet.errors import InputError
from jobnet.model.plan import Plan, Step
from jobnet.text import listed


def require_same_units(plan: Plan, corrected: Plan) -> None:
    """Raises InputError, which names the first difference, unless the two have the same units in the same order."""
    if plan.name != corrected.name:
        raise InputError(f"The corrected definition is of {corrected.name}, and this run is of {plan.name}.")
    if difference := next(_differences(plan.root, corrected.root, ""), None):
        raise InputError(
            f"The corrected definition {difference}. A rerun needs the same units in the same order: "
            "undo that change, or start a new run."
        )


def _differences(old: Step, new: Step, prefix: str) -> Iterator[str]:
    """Among the units inside two steps. Only the first can be relied on."""
    old_names, new_names = ({step.name for step in jobnet.steps} for jobnet in (old, new))
    for was, now in zip_longest(old.steps, new.steps):
        if was and was.name not in new_names:
            yield f"has no {prefix}{was.name}"
        elif now.name not in old_names:
            yield f"adds {prefix}{now.name}"
        elif was.name != now.name:
            yield f"has {prefix}{now.name} above {prefix}{was.name}, and the run has it below"
    for was, now in zip(old.steps, new.steps, strict=True):
        path = prefix + was.name
        if (was.items, was.items_from, was.items_source) != (now.items, now.items_from, now.items_source):
            yield f"changes the `for_each` of {path}"
        if set(was.after) != set(now.after):
            yield f"has {path} after {_after(new, now)}, and the run has it after {_after(old, was)}"
        yield from _differences(was, now, f"{path}/")


def _after(jobnet: Step, step: Step) -> str:
    return listed([jobnet.steps[position].name for position in step.after]) if step.after else "nothing"
