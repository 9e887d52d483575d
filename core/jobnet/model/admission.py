"""The rule by which a host runs, queues or refuses a job.

The Lua scripts decide for real hosts. This is the same rule for simulation and for explanations,
and a property test holds the two together.
"""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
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
    _queues: dict[str, OrderedDict[str, int]] = field(default_factory=dict)
    _arrivals: "count[int]" = field(default_factory=count)

    def arrive(self, attempt: str, class_name: str) -> Verdict:
        if class_name not in self.loads:
            return Reason.UNKNOWN_CLASS
        if self._fits(class_name):
            self._hold_slot(attempt, class_name)
            return State.RUNNING
        if not self.paused and class_name != NO_CLASS and not self.loads[class_name].can_wait:
            return Reason.CLASS_WAITING_FULL
        if not self.paused and not self.loads[NO_CLASS].can_wait:
            return Reason.HOST_WAITING_FULL
        self._enqueue(attempt, class_name, next(self._arrivals))
        return State.WAITING

    def restore(self, running: Mapping[str, str], waiting: Mapping[str, str]) -> None:
        """Take on the attempts that a real host has, each with its class, the oldest first. No limit refuses them."""
        for attempt, class_name in running.items():
            self._hold_slot(attempt, class_name)
        for attempt, class_name in waiting.items():
            self._enqueue(attempt, class_name, next(self._arrivals))

    def give_slot_back(self, attempt: str) -> None:
        """Put a slot holder that could not be started ahead of all that wait."""
        class_name = self.running[attempt]
        self.leave(attempt)
        self._enqueue(attempt, class_name, -1 - next(self._arrivals))
        self._queues[class_name].move_to_end(attempt, last=False)

    def leave(self, attempt: str) -> None:
        """Free the slot or the waiting place of an attempt that has ended."""
        if attempt in self.running:
            for load in self._counted_against(self.running.pop(attempt)):
                load.running -= 1
            return
        for class_name, queue in self._queues.items():
            if queue.pop(attempt, None) is not None:
                for load in self._counted_against(class_name):
                    load.waiting -= 1

    def promote(self) -> list[str]:
        """Start the oldest waiting attempts that fit."""
        started = []
        while heads := [
            (next(iter(queue.values())), name) for name, queue in self._queues.items() if queue and self._fits(name)
        ]:
            _, class_name = min(heads)
            attempt = next(iter(self._queues[class_name]))
            self.leave(attempt)
            self._hold_slot(attempt, class_name)
            started.append(attempt)
        return started

    def configure(self, limits: HostLimits) -> list[str]:
        """Change the limits. Returns the waiting attempts that fail because their class is gone."""
        loads = empty_loads(limits)
        orphans = [attempt for name in self._queues.keys() - loads.keys() for attempt in self._queues.pop(name)]
        self.loads = loads
        for class_name in self.running.values():
            for load in self._counted_against(class_name):
                load.running += 1
        for class_name, queue in self._queues.items():
            for load in self._counted_against(class_name):
                load.waiting += len(queue)
        return orphans

    def _counted_against(self, class_name: str) -> list[Load]:
        host, own = self.loads[NO_CLASS], self.loads.get(class_name)
        return [host] if own is None or own is host else [host, own]

    def _fits(self, class_name: str) -> bool:
        starts_jobs = not (self.drained or self.paused or self.in_trouble)
        return starts_jobs and self.loads[NO_CLASS].can_run and self.loads[class_name].can_run

    def _enqueue(self, attempt: str, class_name: str, rank: int) -> None:
        self._queues.setdefault(class_name, OrderedDict())[attempt] = rank
        for load in self._counted_against(class_name):
            load.waiting += 1

    def _hold_slot(self, attempt: str, class_name: str) -> None:
        self.running[attempt] = class_name
        for load in self._counted_against(class_name):
            load.running += 1
