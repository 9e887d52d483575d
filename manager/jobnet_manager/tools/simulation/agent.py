"""A stand-in for one host's agent. It admits by the real rule, and runs nothing."""

from collections.abc import Callable

from msgspec.structs import replace

from jobnet.model.admission import Host, HostLimits, empty_loads, refusing_limit
from jobnet.model.messages import Attempt, Ended, Event, Running
from jobnet.model.placement import NO_CLASS, Placement
from jobnet.model.states import Reason, State


class VirtualAgent:
    def __init__(self, name: str, limits: HostLimits, report: Callable[[str, Event], None]) -> None:
        self._name = name
        self._host = Host(empty_loads(limits))
        self._report = report
        self.peaks = empty_loads(limits)
        """The limits, each with the highest counts that it has seen."""
        self.queued_for: dict[str, Placement] = {}
        """For each attempt that had to wait, the limit that was full when it came."""

    def receive(self, job: Attempt) -> None:
        if job.wait_file:
            self._report(self._name, Running(job.id))
            return
        verdict = self._host.arrive(job.id, job.class_name)
        if isinstance(verdict, Reason):
            full = refusing_limit(Placement(self._name, job.class_name), verdict)
            load = self._host.loads.get(full.class_name)
            self._report(self._name, Ended(job.id, "failed_to_start", verdict, load=load and replace(load)))
            return
        self._note_peaks(job.class_name)
        if verdict is State.WAITING:
            self.queued_for[job.id] = self.full_limit(job.class_name)
        else:
            self._report(self._name, Running(job.id))

    def end(self, event: Ended) -> None:
        self._host.leave(event.attempt)
        self._report(self._name, event)
        for attempt in self._host.promote():
            self._note_peaks(self._host.running[attempt])
            self._report(self._name, Running(attempt))

    def full_limit(self, class_name: str) -> Placement:
        return Placement(self._name, NO_CLASS if self._host.loads[class_name].can_run else class_name)

    def _note_peaks(self, class_name: str) -> None:
        for name in (NO_CLASS, class_name):
            load, peak = self._host.loads[name], self.peaks[name]
            if load.running > peak.running:
                peak.running = load.running
            if load.waiting > peak.waiting:
                peak.waiting = load.waiting
