"""The rule by which a host runs, queues or refuses a job.

The Lua scripts decide for real hosts. This is the same rule for simulation and for explanations,
and a property test holds the two together.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import Literal, NamedTuple

from msgspec import Struct

from jobnet.model.placement import NO_CLASS, Placement
from jobnet.model.states import Reason, State

MAX_LIMIT = 1_000_000
SPARE_RUNNING = 16
DEFAULT_MAX_WAITING = 100_000


class Limits(NamedTuple):
    """As configured: None takes the default."""

    max_running: int | None = None
    max_waiting: int | None = None


HostLimits = Mapping[str, Limits]
"""By class, with the host's own under `NO_CLASS`."""


class Load(Struct):
    """A host's or a class's counts against its limits."""

    max_running: int
    max_waiting: int
    running: int = 0
    waiting: int = 0

    @property
    def can_run(self) -> bool:
        return self.running < self.max_running

    @property
    def can_wait(self) -> bool:
        return self.waiting < self.max_waiting


def empty_loads(limits: HostLimits) -> dict[str, Load]:
    """The limits in force, with defaults filled in."""

    def load(own: Limits, default: Load) -> Load:
        return Load(
            default.max_running if own.max_running is None else own.max_running,
            default.max_waiting if own.max_waiting is None else own.max_waiting,
        )

    classes = {name: own for name, own in limits.items() if name != NO_CLASS}
    room = min(MAX_LIMIT, SPARE_RUNNING + sum(own.max_running or 0 for own in classes.values()))
    host = load(limits.get(NO_CLASS, Limits()), Load(room, DEFAULT_MAX_WAITING))
    return {NO_CLASS: host} | {name: load(own, host) for name, own in classes.items()}


def refusing_limit(sent_to: Placement, reason: Reason) -> Placement:
    """The host or the class whose limit refused a job."""
    return Placement(sent_to.host) if reason is Reason.HOST_WAITING_FULL else sent_to


Verdict = Literal[State.RUNNING, State.WAITING] | Reason
_Place = tuple[float, int, str, str]
"""In a queue the lowest leaves first: the attempt's priority negated, its number of arrival, its id and its class."""
_AHEAD_OF_ALL = float("-inf")


@dataclass
class HostModel:
    """One host's slots and waiting places. Call `promote` after anything that may free a slot."""

    loads: dict[str, Load]
    drained: bool = False
    paused: bool = False
    """With the whole cluster. Nothing starts, and no arrival is refused for want of a waiting place."""
    in_trouble: bool = False
    """Its agent cannot start jobs, which wait as they do while it is drained."""
    running: dict[str, str] = field(default_factory=dict)
    """The class of each attempt that holds a slot."""
    _waiting: dict[str, _Place] = field(default_factory=dict)
    _queues: dict[str, list[_Place]] = field(default_factory=dict)
    """A heap for each class. The place of an attempt that has left or moved stays until it comes to the front."""
    _arrivals: "count[int]" = field(default_factory=count)

    def arrive(self, attempt: str, class_name: str, priority: int = 0, from_group: bool = False) -> Verdict:
        if class_name in self.loads and self._fits(class_name):
            self._hold_slot(attempt, class_name)
            return State.RUNNING
        if from_group:
            return Reason.HANDED_BACK
        if class_name not in self.loads:
            return Reason.UNKNOWN_CLASS
        if not self.paused and class_name != NO_CLASS and not self.loads[class_name].can_wait:
            return Reason.CLASS_WAITING_FULL
        if not self.paused and not self.loads[NO_CLASS].can_wait:
            return Reason.HOST_WAITING_FULL
        self._enqueue(attempt, class_name, -priority, next(self._arrivals))
        return State.WAITING

    def restore(self, running: Mapping[str, str], waiting: Mapping[str, str]) -> None:
        """Take on the attempts that a real host has, each with its class, the oldest first. No limit refuses them."""
        for attempt, class_name in running.items():
            self._hold_slot(attempt, class_name)
        for attempt, class_name in waiting.items():
            self._enqueue(attempt, class_name, 0, next(self._arrivals))

    def reorder(self, attempt: str, priority: int) -> None:
        """Change the priority of an attempt, if it waits. It keeps its age."""
        if attempt in self._waiting and self._waiting[attempt][0] != _AHEAD_OF_ALL:
            _, arrival, _, class_name = self._waiting[attempt]
            self.leave(attempt)
            self._enqueue(attempt, class_name, -priority, arrival)

    def give_slot_back(self, attempt: str) -> None:
        """Put a slot holder that could not be started ahead of all that wait."""
        class_name = self.running[attempt]
        self.leave(attempt)
        self._enqueue(attempt, class_name, _AHEAD_OF_ALL, -next(self._arrivals))

    def leave(self, attempt: str) -> None:
        """Free the slot or the waiting place of an attempt that has ended."""
        if attempt in self.running:
            self._count(self.running.pop(attempt), running=-1)
        elif attempt in self._waiting:
            self._count(self._waiting.pop(attempt)[-1], waiting=-1)

    def promote(self) -> list[str]:
        """Start the waiting attempts that fit: highest priority first, then oldest."""
        started = []
        while self._waiting and (place := self._next_to_start()):
            _, _, attempt, class_name = place
            del self._waiting[attempt]
            self.running[attempt] = class_name
            self._count(class_name, running=1, waiting=-1)
            started.append(attempt)
        return started

    def configure(self, limits: HostLimits) -> list[str]:
        """Change the limits. Returns the waiting attempts that fail because their class is gone."""
        loads = empty_loads(limits)
        orphans = [attempt for *_, attempt, name in self._waiting.values() if name not in loads]
        self._waiting = {attempt: place for attempt, place in self._waiting.items() if place[-1] in loads}
        self._queues = {name: queue for name, queue in self._queues.items() if name in loads}
        self.loads = loads
        for class_name in self.running.values():
            self._count(class_name, running=1)
        for *_, class_name in self._waiting.values():
            self._count(class_name, waiting=1)
        return orphans

    def _count(self, class_name: str, running: int = 0, waiting: int = 0) -> None:
        """An attempt counts against its host, and against its class while the host has that."""
        host = self.loads[NO_CLASS]
        host.running += running
        host.waiting += waiting
        if class_name and (own := self.loads.get(class_name)):
            own.running += running
            own.waiting += waiting

    def _fits(self, class_name: str) -> bool:
        host, own = self.loads[NO_CLASS], self.loads[class_name]
        has_slot = own.running < own.max_running and host.running < host.max_running
        return has_slot and not (self.drained or self.paused or self.in_trouble)

    def _next_to_start(self) -> _Place | None:
        first = None
        for name, queue in self._queues.items():
            if queue and self._fits(name):
                while queue and self._waiting.get(queue[0][2]) is not queue[0]:
                    heappop(queue)
                if queue and (not first or queue[0] < first):
                    first = queue[0]
        return first

    def _enqueue(self, attempt: str, class_name: str, rank: float, arrival: int) -> None:
        place = self._waiting[attempt] = rank, arrival, attempt, class_name
        heappush(self._queues.setdefault(class_name, []), place)
        self._count(class_name, waiting=1)

    def _hold_slot(self, attempt: str, class_name: str) -> None:
        self.running[attempt] = class_name
        self._count(class_name, running=1)
