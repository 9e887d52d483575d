"""A stand-in for one host's agent, which admits by the real rule and runs nothing."""

from collections.abc import Callable

from msgspec.structs import replace

from jobnet.model.admission import HostLimits, HostModel, empty_loads, refusing_limit
from jobnet.model.messages import Attempt, Ended, Event, Running
from jobnet.model.placement import NO_CLASS, Placement
from jobnet.model.states import Reason, State


class VirtualAgent:
    def __init__(self, name: str, limits: HostLimits, report: Callable[[str, Event], None]) -> None:
        self._name = name
        self._host = HostModel(empty_loads(limits))
        self._report = report
        self.peaks = empty_loads(limits)
        """The limits, each with the highest counts that it has seen."""
        self.queued_for: dict[str, Placement] = {}
        """For each attempt that had to wait, the limit that was full when it came."""

    def receive(self, attempt: Attempt) -> None:
        if attempt.wait_file:
            self._report(self._name, Running(attempt.id))
            return
        verdict = self._host.arrive(attempt.id, attempt.class_name)
        if isinstance(verdict, Reason):
            full = refusing_limit(Placement(self._name, attempt.class_name), verdict)
            load = self._host.loads.get(full.class_name)
            self._report(self._name, Ended(attempt.id, "failed_to_start", verdict, load=load and replace(load)))
            return
        self._note_peaks(attempt.class_name)
        if verdict is State.WAITING:
            self.queued_for[attempt.id] = self.full_limit(attempt.class_name)
        else:
            self._report(self._name, Running(attempt.id))

    def end(self, event: Ended) -> None:
        self._host.leave(event.attempt)
        self._report(self._name, event)
        for promoted in self._host.promote():
            self._note_peaks(self._host.running[promoted])
            self._report(self._name, Running(promoted))

    def full_limit(self, class_name: str) -> Placement:
        """The limit that keeps a job of this class waiting: the class's if that is full, or else the host's."""
        return Placement(self._name, NO_CLASS if self._host.loads[class_name].can_run else class_name)

    def _note_peaks(self, class_name: str) -> None:
        for name in (NO_CLASS, class_name):
            load, peak = self._host.loads[name], self.peaks[name]
            if load.running > peak.running:
                peak.running = load.running
            if load.waiting > peak.waiting:
                peak.waiting = load.waiting
