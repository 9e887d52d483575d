"""All runs in memory. The manager feeds it from the broker, and the simulator from a virtual clock."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from heapq import heappop
from itertools import count
from operator import attrgetter

from jobnet.errors import InputError
from jobnet.model.awaiting import Verdict, Wait
from jobnet.model.confinement import Confinement
from jobnet.model.host_groups import GroupReading
from jobnet.model.messages import Ended, Event, ListPiece, Order, run_of, split_attempt_id
from jobnet.model.pauses import Pauses
from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.states import ENDED, State
from jobnet_manager.engine import groups, holding, linking, lists, orders, progress, rerun, results, sending
from jobnet_manager.engine.decisions import Decisions, RunChange
from jobnet_manager.engine.faults import RunFault
from jobnet_manager.engine.group_doubts import Doubts
from jobnet_manager.engine.host_groups import HostGroups, Offer
from jobnet_manager.engine.rerun_outline import Outline
from jobnet_manager.engine.resources import Resource
from jobnet_manager.engine.state import EngineState, Run, Unit

WAVE = 1000
"""This many jobs of a run that become ready together go out in one set of decisions."""
_WAVE_RECORDS = 5 * WAVE
_WAVE_VISITS = 20 * WAVE
_WAVE_BYTES = 8 * 1024 * 1024
_WAVE_EFFORT = 1_000_000
_PRIORITY = attrgetter("priority")


class Engine:
    """`open`, `observe`, `carry_out` and `advance` raise RunFault for any exception that one run causes."""

    def __init__(
        self,
        resources: Mapping[str, int],
        known_hosts: Collection[str] | None = None,
        host_groups: Mapping[str, Sequence[str]] = {},
        host_timeout_ms: int | None = None,
        confinements: Mapping[str, Confinement] = {},
    ) -> None:
        """With `known_hosts`, a job for any other host fails at once instead of waiting for an agent.

        A job fails to start once its host group has had no member for it for `host_timeout_ms`.
        """
        pools = {name: Resource[Unit](size) for name, size in resources.items()}
        self._state = EngineState(pools, None if known_hosts is None else frozenset(known_hosts))
        self._state.host_groups = HostGroups(host_groups, host_timeout_ms, is_closed=known_hosts is not None)
        self._state.confinements = confinements
        self._numbers = count()
        self.runs: dict[str, Run] = {}
        self.set_aside: dict[str, RunRecord] = {}

    def set_time(self, now: int) -> None:
        """The time, in milliseconds, dates everything that is decided until the next call."""
        self._state.now = now

    def set_pauses(self, pauses: Pauses) -> None:
        """While the cluster is paused nothing starts, and waits' timeouts stand still. All else goes on."""
        was_paused, self._state.pauses = self._state.pauses.since is not None, pauses
        if was_paused and pauses.since is None:
            self._state.host_groups.restart_timeouts()
            for run in self.runs.values():
                while run.paused_units:
                    run.paused_units.pop().put_on_agenda()

    def limit_bytes_under_way(self, most: int | None) -> None:
        """Keep a job pending while its host has this many bytes of attempts under way. An idle host always gets one."""
        self._state.backlog.set_limit(most)

    def open(
        self,
        record: RunRecord,
        plan: Plan,
        records: Mapping[int, UnitRecord] | None = None,
        pieces: Mapping[str, bytes] | None = None,
    ) -> Run:
        """Take in a new run, or one as it was stored. Open stored ones oldest first, and all before `advance`."""
        record.sequence = next(self._numbers)
        try:
            run = self.runs[record.id] = Run(self._state, record, plan)
            run.pieces.update(pieces or {})
            linking.build(run, records or {})
            linking.relink(run)
            holding.apply_orders_ahead(run)
            for index in record.being_killed:  # A run that was set aside has had its markers taken down.
                groups.set_markers(run.units[index], stands=True)
            if run.root.record.state is State.PENDING:
                self._state.waits.doubt(record, is_new=True)
        except Exception as error:
            raise RunFault(record.id) from error
        # The next decisions must name the run, so that it is closed again. Loading changes no unit of an ended one.
        self._state.touched[run].update([] if run.is_stored_as_ended else [run.root])
        return run

    def open_set_aside(self, record: RunRecord) -> None:
        """Have a run that the engine cannot handle count as live for `overlap`, as its jobs may be running."""
        self.set_aside[record.id] = record
        self._state.lineups[record.name].add_set_aside(record)

    def close(self, run_id: str) -> None:
        """Forget a run that is set aside, or an ended one once its last decisions are stored, if it is in memory."""
        lineups = self._state.lineups
        if record := self.set_aside.pop(run_id, None):
            lineups[name := record.name].remove_set_aside(run_id)
        elif run := self.runs.pop(run_id, None):
            name = run.record.name
            self._discard(run)
        else:
            return
        if lineups[name].is_empty():
            del lineups[name]

    def _discard(self, run: Run) -> None:
        engine = self._state
        run.lineup.place(run, State.KILLED, has_lost_jobs=False)
        engine.busy.pop(run, None)
        for resource in engine.resources.values():
            resource.holders -= {holder for holder in resource.holders if holder.run is run}
        linking.discard(run)

    def live_run_named(self, name: str) -> str | None:
        """The id of a run of this name for which `overlap: skip` would drop a new one, if there is any."""
        lineup = self._state.lineups.get(name)
        live = lineup.reason_to_skip() if lineup else None
        return live.id if live else None

    def forget_host(self, host: str) -> int:
        """The jobs that were lost with a retired host hold nothing up any more. Returns how many there were."""
        return sum(results.forget_host(run, host) for run in self.runs.values() if host in run.hosts)

    @property
    def resources(self) -> Mapping[str, Resource[Unit]]:
        return self._state.resources

    @property
    def under_way(self) -> Mapping[str, Mapping[str, Unit]]:
        """The attempts that each host has yet to end, by id."""
        return self._state.under_way

    def observe(self, host: str, event: Event, at: int) -> None:
        """Only an event for an attempt that was sent to this host has any effect."""
        try:
            if isinstance(event, ListPiece):
                if run := self.runs.get(run_of(event.attempt)):
                    lists.keep_piece(run, host, event)
            elif job := self._state.under_way[host].get(event.attempt):
                results.observe(job, host, event, at)
            elif isinstance(event, Ended):
                self._observe_late(host, event, at)
        except Exception as error:
            raise RunFault(run_of(event.attempt)) from error

    def _observe_late(self, host: str, event: Ended, at: int) -> None:
        try:
            run_id, path, number = split_attempt_id(event.attempt)
        except ValueError:
            return
        if (run := self.runs.get(run_id)) and (job := run.jobs_by_path.get(path)):
            results.observe_late(job, number, host, event, at)

    def carry_out(self, order: Order, corrected_plan: Plan | None = None) -> str:
        """Raises InputError, with nothing changed, if the order makes no sense. Check `is_reopening` first.

        A rerun may bring a corrected plan, which the caller must store together with the next decisions.
        """
        run = self.runs[order.run]
        with _blamed_on(order.run):
            self._state.waits.doubt(run.record, is_new=False)
            return orders.carry_out(run, order, corrected_plan)

    def preview_rerun(self, order: Order, corrected_plan: Plan | None = None) -> Outline:
        """What `carry_out` would do for the order as a rerun. It raises what that would, and changes nothing."""
        run = self.runs[order.run]
        with _blamed_on(order.run):
            orders.subject_of(run, order)
            return rerun.preview(run, order, corrected_plan)

    def is_reopening(self, run_id: str) -> bool:
        """A rerun is still resetting its units. Orders for it must wait for `advance`."""
        return run_id in self.runs and bool(self.runs[run_id].record.reopening)

    @property
    def waits(self) -> Iterable[Wait]:
        """What the waits for jobnets that are under way wait for. It is false if there are none."""
        return self._state.waits

    def tell(self, wait: Wait, verdict: Verdict) -> None:
        """Jobs end as they are visited, since there may be too many for one set of decisions."""
        for job in self._state.waits.tell(wait, verdict):
            job.put_on_agenda()

    @property
    def host_groups(self) -> HostGroups[Unit]:
        return self._state.host_groups

    def groups_to_read(self) -> list[str]:
        """The host groups for which to call `tell_of_group` before the next `advance`."""
        return [group for stale_at, group in self._state.host_groups.to_be_read() if stale_at <= self._state.now]

    def tell_of_group(self, group: str, reading: GroupReading) -> None:
        """Read the members after the last decisions were stored, so that their counts include all that was sent."""
        for job in self._state.host_groups.tell(group, reading, self._state.now):
            sending.take_back(job)

    def set_doubts(self, doubts: Doubts) -> None:
        """Call again whenever one of their answers may have changed."""
        engine = self._state
        engine.doubts, jobs, engine.jobs_in_doubt = doubts, engine.jobs_in_doubt, {}
        for job in (job for job in jobs if job.record.state is State.PENDING):
            job.put_on_agenda()

    def jobs_in_doubt(self) -> list[Unit]:
        """Those that the doubts keep from their host groups."""
        return [job for job in self._state.jobs_in_doubt if job.record.awaits_member_since is not None]

    def next_wake(self) -> int | None:
        """When `advance` next has something to do, if no event comes first."""
        engine = self._state
        if engine.busy or engine.touched or engine.waits.has_questions:
            return engine.now
        wake_at = engine.timers[0][0] if engine.timers else None
        if engine.host_groups.positions:
            times = [max(engine.now, stale_at) for stale_at, _ in engine.host_groups.to_be_read()]
            times += [engine.now] if self._best_offer() else []
            return min(times if wake_at is None else [wake_at, *times], default=None)
        return wake_at

    def advance(self) -> Decisions:
        """Move units on, by a bounded amount of work, and hand over all that has been decided."""
        engine = self._state
        while engine.timers and engine.timers[0][0] <= engine.now:
            _, run_id, index = heappop(engine.timers)
            if run := self.runs.get(run_id):
                run.units[index].put_on_agenda()
        for resource in engine.resources.values():
            resource.grant()
        if len(engine.busy) > 1 and any(run.step_priorities or run.record.priorities for run in engine.busy):
            engine.busy = dict.fromkeys(sorted(engine.busy, key=lambda run: -run.root.priority))
        visits = engine.effort = 0
        while engine.busy and engine.decisions.messages < WAVE and visits < WAVE and engine.effort < _WAVE_EFFORT:
            run = next(iter(engine.busy))
            try:
                visits += self._wave(run)
            except Exception as error:
                raise RunFault(run.record.id) from error
            del engine.busy[run]
            if run.agenda:
                engine.busy[run] = None
        if engine.host_groups.lines:
            self._place_jobs()
        decisions, engine.decisions = engine.decisions, Decisions()
        for attempts in decisions.sends.values():
            attempts.sort(key=_PRIORITY, reverse=True)
        decisions.changed = [_take_change(run, units) for run, units in engine.touched.items()]
        decisions.questions = engine.waits.take_questions()
        engine.touched.clear()
        engine.failing.clear()
        return decisions

    def _best_offer(self) -> Offer[Unit] | None:
        engine = self._state
        offer = engine.host_groups.best_offer(engine.now) if engine.pauses.since is None else None
        return None if offer and offer.job.run.record.reopening else offer

    def _place_jobs(self) -> None:
        """Offer members' free slots to the jobs in line. This comes last, so that all that became ready compete."""
        groups = self._state.host_groups
        for _ in range(WAVE):
            if self._state.decisions.message_bytes >= _WAVE_BYTES or not (offer := self._best_offer()):
                break
            groups.lines[offer.need].pop()
            groups.offer = offer
            try:
                progress.visit(offer.job)
            except Exception as error:
                raise RunFault(offer.job.run.record.id) from error
        groups.offer = None

    def _wave(self, run: Run) -> int:
        """Visit a run's units until it has sent WAVE messages of its own. Returns the visits, or WAVE if cut short."""
        if run.record.reopening:
            rerun.carry_on(run, WAVE)
            self._state.waits.run_changed(run.record)
            return WAVE
        decisions, touched, visits = self._state.decisions, self._state.touched, 0
        last_message = decisions.messages + WAVE
        last_record = len(touched.get(run, ())) + _WAVE_RECORDS
        last_effort = self._state.effort + _WAVE_EFFORT
        while run.agenda:
            if (
                decisions.messages >= last_message
                or len(touched.get(run, ())) >= last_record
                or decisions.message_bytes >= _WAVE_BYTES
                or visits >= _WAVE_VISITS
                or self._state.effort >= last_effort
            ):
                return WAVE
            unit = run.unit_of(heappop(run.agenda))
            unit.is_on_agenda = False
            progress.visit(unit)
            visits += 1
        return visits


@contextmanager
def _blamed_on(run_id: str) -> Iterator[None]:
    """An order's refusal is no fault of its run."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise RunFault(run_id) from error


def _take_change(run: Run, units: set[Unit]) -> RunChange:
    change = RunChange(run.summary(), {unit.index: unit.record for unit in units}, run.is_stored_as_ended, run.is_open)
    run.is_stored_as_ended = change.record.state in ENDED
    return change
