"""A stand-in for one host's agent, which admits by the real rule and runs nothing."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from jobnet.model.admission import HostLimits, HostModel, empty_loads, refusing_limit
from jobnet.model.confinement import Allowance
from jobnet.model.host_groups import Member, Standing
from jobnet.model.messages import Attempt, Ended, Event, Running
from jobnet.model.placement import NO_CLASS, Placement
from jobnet.model.states import Reason, State


class VirtualAgent:
    def __init__(
        self, name: str, limits: HostLimits, report: Callable[[str, Event], None], allowance: Allowance | None = None
    ) -> None:
        """Without an `allowance` it takes every secret to be there."""
        self._name, self._allowance = name, allowance
        self.host = HostModel(empty_loads(limits))
        self._report = report
        self.peaks = empty_loads(limits)
        """The limits, each with the highest counts that it has seen."""
        self.queued_for: dict[str, Placement] = {}
        """For each attempt that had to wait, the limit that was full when it came."""

    def take_over(self, running: Mapping[str, str], waiting: Mapping[str, str], priorities: Mapping[str, int]) -> None:
        """Begin with these attempts, each with its class, the oldest first. They may be more than the limits allow."""
        self.host.restore(running, waiting)
        for attempt, priority in priorities.items():
            self.host.reorder(attempt, priority)
        self._promote()

    def as_member(self) -> Member:
        """With no jobs counted, as the engine knows of all that a virtual host has."""
        standing: Standing = "drained" if self.host.drained else "in trouble" if self.host.in_trouble else "ready"
        return Member(standing, {name: replace(load, running=0, waiting=0) for name, load in self.host.loads.items()})

    def receive(self, sent: Attempt) -> None:
        attempt, class_name = sent.id, sent.class_name
        if not sent.command:
            self._report(self._name, Running(attempt))
            return
        if sent.secrets and self._allowance and (refusal := self._allowance.refuse_secrets(sent.secrets, self._name)):
            self._report(self._name, Ended(attempt, "failed_to_start", *refusal))
            return
        verdict = self.host.arrive(attempt, class_name, sent.priority, sent.from_group)
        if isinstance(verdict, Reason):
            full = refusing_limit(Placement(self._name, class_name), verdict)
            load = self.host.loads.get(full.class_name)
            self._report(self._name, Ended(attempt, "failed_to_start", verdict, load=load and replace(load)))
            return
        self._note_peaks(class_name)
        if verdict is State.WAITING:
            self.queued_for[attempt] = self.full_limit(class_name)
        else:
            self._report(self._name, Running(attempt))

    def end(self, event: Ended) -> None:
        self.host.leave(event.attempt)
        self._report(self._name, event)
        self._promote()

    def _promote(self) -> None:
        for promoted in self.host.promote():
            self._note_peaks(self.host.running[promoted])
            self._report(self._name, Running(promoted))

    def full_limit(self, class_name: str) -> Placement:
        """The limit that keeps a job of this class waiting: the class's if that is full, or else the host's."""
        return Placement(self._name, NO_CLASS if self.host.loads[class_name].can_run else class_name)

    def _note_peaks(self, class_name: str) -> None:
        for name in (NO_CLASS, class_name):
            load, peak = self.host.loads[name], self.peaks[name]
            if load.running > peak.running:
                peak.running = load.running
            if load.waiting > peak.waiting:
                peak.waiting = load.waiting
