"""A job's priority: what its file says, unless an operator has said otherwise. Of waiting jobs the highest go first."""

from collections.abc import Mapping, Sequence

from jobnet.model.nodes import Node
from jobnet.model.plan import Step

MOST_PRIORITY = 100
"""A priority lies between minus this and this."""


def priority_of(node: Node, ordered: Mapping[str, int]) -> int:
    """`ordered` is the run's `priorities`."""
    return node.step.priority if (own := ordered_priority(node, ordered)) is None else own


def ordered_priority(node: Node, ordered: Mapping[str, int]) -> int | None:
    """What `jobnet priority` has set for the unit, or for the innermost unit that holds it."""
    unit: Node | None = node
    while unit and ordered:
        if (priority := ordered.get(_key(unit))) is not None:
            return priority
        unit = unit.parent
    return None


def with_order(ordered: Mapping[str, int], node: Node, priority: int) -> dict[str, int]:
    """A run's `priorities` after one more order. The last word counts, so it replaces those for units inside."""
    inside = node.attempt_prefix("")
    return {key: own for key, own in ordered.items() if not key.startswith(inside)} | {_key(node): priority}


def highest_priorities(steps: Sequence[Step]) -> dict[int, int]:
    """The highest priority of the jobs in each step of a `walk`, by the step's `id`. Zeros are left out."""
    found: dict[int, int] = {}
    for own in reversed(steps) if any(step.priority for step in steps) else ():
        if highest := max((found.get(id(child), 0) for child in own.steps), default=own.priority):
            found[id(own)] = highest
    return found


def _key(node: Node) -> str:
    """The scripts look for a run's fields by name in its JSON. The slash keeps a path from passing for one."""
    return f"/{node.path}"
