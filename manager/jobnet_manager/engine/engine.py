"""All runs in memory. The manager feeds it from the broker, and the simulator from a virtual clock."""

from collections.abc import Collection, Mapping
from heapq import heappop
from itertools import count

from msgspec.structs import replace

from jobnet.model.messages import Ended, Event, Order, split_attempt_id
from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.states import ENDED
from jobnet_manager.engine import linking, orders, progress, rerun, results, sending
from jobnet_manager.engine.decisions import Decisions, RunChange
from jobnet_manager.engine.state import EngineState, Resource, Run, Unit

WAVE = 1000
"""This many jobs of a run that become ready together go out in one set of decisions."""
_WAVE_RECORDS = 5 * WAVE
_WAVE_VISITS = 20 * WAVE
_WAVE_BYTES = 8 * 1024 * 1024


class Engine:
    def __init__(self, resources: Mapping[str, int], known_hosts: Collection[str] | None = None) -> None:
        """With `known_hosts`, a job for any other host fails at once instead of waiting for an agent."""
        pools = {name: Resource(size) for name, size in resources.items()}
        self._state = EngineState(pools, None if known_hosts is None else frozenset(known_hosts))
        self._numbers = count()
        self.runs: dict[str, Run] = {}

    def set_time(self, now: int) -> None:
        """The time, in milliseconds, dates everything that is decided until the next call."""
        self._state.now = now

    def open(self, record: RunRecord, plan: Plan, records: Mapping[int, UnitRecord] | None = None) -> Run:
        """Take in a new run, or one as it was stored. Open stored ones oldest first, and all before `advance`."""
        record.sequence = next(self._numbers)
        run = self.runs[record.id] = Run(self._state, record, plan)
        linking.build(run, run.root, records or {})
        linking.relink(run)
        self._state.runs_by_name[record.name].append(run)
        run.root.touch()
        return run

    def close(self, run_id: str) -> None:
        """Forget an ended run, once its last decisions are stored."""
        engine, run = self._state, self.runs.pop(run_id)
        engine.busy.pop(run, None)
        engine.runs_by_name[run.record.name].remove(run)
        if not engine.runs_by_name[run.record.name]:
            del engine.runs_by_name[run.record.name]
        for resource in engine.resources.values():
            resource.holders -= {holder for holder in resource.holders if holder.run is run}
        linking.discard(run)

    @property
    def under_way(self) -> Mapping[str, Mapping[str, Unit]]:
        """The attempts that each host has yet to end, by id."""
        return self._state.under_way

    def observe(self, host: str, event: Event, at: int) -> None:
        """Only an event for an attempt that was sent to this host has any effect."""
        if job := self._state.under_way[host].get(event.attempt):
            results.observe(job, host, event, at)
        elif isinstance(event, Ended):
            self._observe_late(host, event, at)

    def _observe_late(self, host: str, event: Ended, at: int) -> None:
        try:
            run_id, path, number = split_attempt_id(event.attempt)
        except ValueError:
            return
        if (run := self.runs.get(run_id)) and (job := run.jobs_by_path.get(path)):
            results.observe_late(job, number, host, event, at)

    def carry_out(self, order: Order) -> str:
        """Raises InputError, with nothing changed, if the order makes no sense. Check `is_reopening` first."""
        return orders.carry_out(self.runs[order.run], order)

    def is_reopening(self, run_id: str) -> bool:
        """A rerun is still resetting its units. Orders for it must wait for `advance`."""
        return run_id in self.runs and bool(self.runs[run_id].record.reopening)

    def jobnet_ended_well(self, name: str, date: str) -> None:
        sending.jobnet_ended_well(self._state, name, date)

    def next_wake(self) -> int | None:
        """When `advance` next has something to do, if no event comes first."""
        engine = self._state
        if engine.busy or engine.touched:
            return engine.now
        return engine.timers[0][0] if engine.timers else None

    def advance(self) -> Decisions:
        """Move units on, by a bounded amount of work, and hand over all that has been decided."""
        engine = self._state
        while engine.timers and engine.timers[0][0] <= engine.now:
            _, run_id, index = heappop(engine.timers)
            if run := self.runs.get(run_id):
                run.units[index].put_on_agenda()
        for resource in engine.resources.values():
            resource.grant()
        visits = 0
        while engine.busy and engine.decisions.messages < WAVE and visits < WAVE:
            run = next(iter(engine.busy))
            visits += self._wave(run)
            del engine.busy[run]
            if run.agenda:
                engine.busy[run] = None
        decisions, engine.decisions = engine.decisions, Decisions()
        decisions.changed = [_take_change(run, units) for run, units in engine.touched.items()]
        engine.touched.clear()
        return decisions

    def _wave(self, run: Run) -> int:
        """Visit a run's units until it has sent WAVE messages of its own. Returns the visits, or WAVE if cut short."""
        if run.record.reopening:
            rerun.carry_on(run, WAVE)
            return WAVE
        decisions, touched, visits = self._state.decisions, self._state.touched, 0
        last_message = decisions.messages + WAVE
        last_record = len(touched.get(run, ())) + _WAVE_RECORDS
        while run.agenda:
            if (
                decisions.messages >= last_message
                or len(touched.get(run, ())) >= last_record
                or decisions.message_bytes >= _WAVE_BYTES
                or visits >= _WAVE_VISITS
            ):
                return WAVE
            unit = run.units[heappop(run.agenda)]
            unit.is_on_agenda = False
            progress.visit(unit)
            visits += 1
        return visits


def _take_change(run: Run, units: set[Unit]) -> RunChange:
    copies = {unit.index: replace(unit.record, counts=unit.record.counts and {**unit.record.counts}) for unit in units}
    change = RunChange(run.summary(), copies, run.is_stored_as_ended, run.is_open)
    run.is_stored_as_ended = change.record.state in ENDED
    return change
