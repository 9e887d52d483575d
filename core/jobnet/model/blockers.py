"""What keeps a pending unit from starting: the one rule by which the engine acts and `why` explains."""

from enum import Enum, auto
from typing import Protocol, TypeVar

from jobnet.model.nodes import Node
from jobnet.model.records import UnitRecord
from jobnet.model.states import State

N = TypeVar("N", bound=Node, contravariant=True)


class Blocker(Enum):
    """In the order in which a unit gets past them."""

    PARENT = auto()
    """The jobnet that holds the unit is not running."""
    UPSTREAM = auto()
    """A unit that it comes after, directly or not, has not ended."""
    HOLD = auto()
    NOT_BEFORE = auto()
    """Its `not_before` has not come, or the delay before its retry has not passed."""
    OVERLAP = auto()
    """Another run of the same name is in the way: of the root, or of a command in a run that has let that one pass."""
    PAUSE = auto()
    """The whole cluster is paused."""
    SKIP = auto()
    """Its turn has come, but an operator has asked for it to be bypassed."""
    PERMIT = auto()
    """Its jobnet already runs `max_parallel` units."""
    RESOURCE = auto()
    BACKLOG = auto()
    """The attempts that its host already has take their whole share of the broker's memory."""


class RunFacts(Protocol[N]):
    """What the rule asks about a run. The engine answers from its counters, and a client from stored records."""

    @property
    def is_paused(self) -> bool: ...
    def record(self, node: N) -> UnitRecord: ...
    def waits_for_upstream(self, node: N) -> bool: ...
    def waits_for_its_time(self, node: N) -> bool: ...
    def waits_for_another_run(self, node: N) -> bool: ...
    def waits_for_permit(self, node: N) -> bool: ...
    def waits_for_resource(self, job: N) -> bool: ...
    def waits_for_backlog(self, job: N) -> bool: ...


def first_blocker(node: N, facts: RunFacts[N]) -> Blocker | None:
    """None if the pending unit may start now."""
    record, parent = facts.record(node), node.parent
    if parent and facts.record(parent).state is not State.RUNNING:
        return Blocker.PARENT
    if node.after and facts.waits_for_upstream(node):
        return Blocker.UPSTREAM
    if node.is_held(record):
        return Blocker.HOLD
    if (record.not_before or node.step.not_before_minute is not None) and facts.waits_for_its_time(node):
        return Blocker.NOT_BEFORE
    is_command = node.step.command and node.kind == "job"
    if (not parent or is_command) and facts.waits_for_another_run(node):
        return Blocker.OVERLAP
    if facts.is_paused:
        return Blocker.PAUSE
    if record.skip:
        return Blocker.SKIP
    if parent and parent.max_parallel and facts.waits_for_permit(node):
        return Blocker.PERMIT
    if node.step.items_from and node.lacks_copies:  # What follows is for its copies.
        return None
    if node.step.uses and node.kind == "job" and facts.waits_for_resource(node):
        return Blocker.RESOURCE
    if is_command and facts.waits_for_backlog(node):
        return Blocker.BACKLOG
    return None
