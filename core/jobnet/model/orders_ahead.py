"""Holds, releases and skips for a run that does not exist yet. Each stored order has one path, or none for the run."""

from collections.abc import Sequence

from jobnet.errors import InputError
from jobnet.model.messages import Order
from jobnet.model.nodes import Node
from jobnet.model.plan import Plan
from jobnet.model.records import UnitRecord

_MOST_ORDERS = 500


def subject_of(order: Order) -> str:
    return f"{order.paths[0]} of {order.run}" if order.paths else order.run


def with_order(earlier: Sequence[Order], order: Order, node: Node | None) -> tuple[list[Order], str]:
    """The orders that stand once this one is given, and what it does in words. The last word on a unit counts.

    `node` is the order's unit, unless that is gone. Taking back a skip leaves a hold that the file gives the unit.
    """
    subject, others = subject_of(order), [old for old in earlier if old.paths != order.paths]
    before = next((old.action for old in earlier if old.paths == order.paths), None)
    file_holds = node is not None and node.is_held(UnitRecord())
    if order.action != "release":
        instead = f" Its {before} is taken back." if before not in (None, order.action) else ""
        done = f"{subject} will be {'held' if order.action == 'hold' else 'skipped'}.{instead}"
    elif file_holds and before != "skip":
        done = f"{subject} will start without the hold that its file gives it."
    elif before:
        return others, f"Took back the {before} of {subject}.{' Its file still holds it.' if file_holds else ''}"
    else:
        raise InputError(f"{subject} is neither held nor skipped.{_what_stands(earlier)}")
    if len(others) >= _MOST_ORDERS:
        raise InputError(f"{order.run} already has {_MOST_ORDERS} changes, which is the most. Name a jobnet instead.")
    return [*others, order], done


def find_stranded(orders: Sequence[Order], plan: Plan) -> list[str]:
    """A sentence for each hold or skip whose path this plan does not have. Such an order holds the whole run."""
    root = Node(plan.root)
    return [
        f"{order.by} asked to {order.action} {subject_of(order)}, and the schedule no longer has that unit. "
        f"The whole run will be held, unless you take that back with `jobnet release {order.run} {path}`."
        for order in orders
        for path in order.paths
        if order.action != "release" and not root.find(path)
    ]


def _what_stands(orders: Sequence[Order]) -> str:
    standing = [f"{order.action} {subject_of(order)}" for order in orders[:5]]
    return f" Asked for that date: {'; '.join(standing)}." if standing else ""
