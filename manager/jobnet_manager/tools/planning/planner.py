"""From a client to a `DatePlan`."""

import datetime
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress

from msgspec.structs import replace

from jobnet.client import Client, arguments
from jobnet.client.operations.outlook import Timetable
from jobnet.errors import InputError, NotFound
from jobnet.model.records import ManagerSettings, RunRecord
from jobnet.model.schedule import Miss
from jobnet.model.states import ENDED, State
from jobnet.model.ticks import clock_instant, fires_once_a_day, require_known
from jobnet.model.times import instant
from jobnet.model.trees import StoredRun
from jobnet.text import counted, listed
from jobnet_manager.engine import Run
from jobnet_manager.tools.planning import choosing, rows
from jobnet_manager.tools.planning.coming import MOST_TICKS, Coming
from jobnet_manager.tools.planning.date_plan import ChosenAs, DatePlan, PlannedRun
from jobnet_manager.tools.planning.facts import ProjectedFacts
from jobnet_manager.tools.planning.obstacles import CLUSTER_PAUSED
from jobnet_manager.tools.planning.projection import Present, Projection
from jobnet_manager.tools.simulation.lists import parse_counts

_EARLY_MS = 3 * 86_400_000
"""The search for a date's ended runs goes back this far before it. A schedule's newest is found in any case."""
_YEARS = range(1971, 9000)


def plan_date(client: Client, date: datetime.date | str | None = None, items: Mapping[str, int] = {}) -> DatePlan:
    """What has become of a business date, and what will. It changes nothing, and needs no manager.

    `items` says, by output, how many items to assume for the lists that jobs have yet to write for a `for_each`.

    >>> plan_date(Client()).ends_at
    """
    if not isinstance(date, datetime.date | str | None):
        raise InputError(f"`date` must be date or str or None, not {type(date).__name__}.")
    if (asked := arguments.business_date(date)) and asked.year not in _YEARS:
        raise InputError(f"There can be no plan for {asked}. Check the year.")
    return _Planner(client, asked, parse_counts([f"{name}={count}" for name, count in items.items()])).result()


class _Planner:
    """Reads schedules, then dates, then runs. So a tick that fires meanwhile is seen as coming, or as a run too."""

    def __init__(self, client: Client, asked: datetime.date | None, item_counts: Mapping[str, int]) -> None:
        operations = client.operations
        self._stored = stored = operations.outlook
        self._notes: list[str] = []
        self._timetables = {own.schedule.name: own for own in stored.timetables() if self._is_known(own)}
        schedules = [own.schedule for own in self._timetables.values()]
        self._zone = choosing.main_zone(schedules)
        self._now = now = operations.cluster.time()
        self._chosen_as: ChosenAs
        self._date, self._chosen_as = (
            (asked, "asked") if asked else choosing.usual_date(schedules, stored.open_runs(), now)
        )
        self._coming = Coming(list(self._timetables.values()), self._date, now)
        self._dates = stored.date_records(self._date, list(self._timetables))
        self._runs = self._read_runs()
        self._has_manager, settings = stored.settings()
        hosts = {host.host: host for host in operations.hosts.all()}
        settings = settings or ManagerSettings("the manager's host")
        facts = ProjectedFacts(stored, self._coming.unplayed, {own.name for own in schedules if own.paused_by})
        present = Present(now, settings, operations.records.pauses(), hosts)
        self._projection = Projection(present, self._date, stored, facts, item_counts)

    def _is_known(self, timetable: Timetable) -> bool:
        try:
            if rule := timetable.schedule.rule:
                require_known(rule)
        except ValueError as error:
            self._notes.append(f"The ticks of {timetable.schedule.name} are left out: {error}")
            return False
        return True

    def _read_runs(self) -> dict[str, RunRecord]:
        """The date's runs and all open ones, oldest first."""
        since = min(self._now, clock_instant("UTC", self._date, 0)) - _EARLY_MS
        known = [record.run for record in self._dates.values() if record.run]
        dated, open_runs = self._stored.runs_of_date(self._date, since, known), self._stored.open_runs()
        self._open = {run.id for run in open_runs} | {run.id for run in dated if run.state not in ENDED}
        return {run.id: run for run in sorted(dated + open_runs, key=lambda run: (run.submitted_at, run.sequence))}

    def result(self) -> DatePlan:
        open_runs = [run for run in self._runs.values() if run.id in self._open]
        whole = [stored for run in open_runs if not run.set_aside and (stored := self._whole(run))]
        # Read again, as a run may have ended since. A tick that has fired since is played, so it needs its orders.
        fresh = self._stored.date_records(self._date, list(self._dates))
        for name, record in fresh.items():
            record.orders_ahead = self._dates[name].orders_ahead
        self._projection.facts.remember(self._date, fresh)
        self._projection.take_over(whole, [run for run in open_runs if run.set_aside])
        self._projection.play_on(self._coming.ticks, self._runs)
        runs = [*self._rows_of_runs(), *self._rows_of_ticks()]
        runs += self._rows_of_the_past({run.name for run in runs})
        frequent = {name for name, own in self._timetables.items() if _is_frequent(own)}
        for run in runs:
            run.frequent = run.name in frequent
        made_at = datetime.datetime.fromtimestamp(self._now / 1000, datetime.UTC)
        runs.sort(key=lambda run: (run.starts_at or run.due_at or made_at, run.name))
        plan = DatePlan(
            date=self._date,
            chosen_as=self._chosen_as,
            timezone=self._zone.key if self._zone else None,
            made_at=made_at,
            ends_at=None,
            runs=runs,
            notes=[*self._notes, *self._about_the_cluster(), *self._projection.lists.sentences()],
        )
        if not any(run.stuck for run in plan.batch):
            plan.ends_at = max((run.ends_at for run in plan.batch if run.ends_at), default=None)
        return plan

    def _whole(self, record: RunRecord) -> StoredRun | None:
        with suppress(NotFound):  # It has just expired, or been purged.
            return self._stored.whole_run(replace(record, hosts=[*record.hosts]))
        return None

    def _rows_of_runs(self) -> Iterator[PlannedRun]:
        for record in (run for run in self._runs.values() if run.date == str(self._date)):
            if record.state not in ENDED and (run := self._projection.engine.runs.get(record.id)):
                yield rows.of_projected(run, record, self._projection)
            elif (record.late or State.BYPASSED in record.counts) and not record.set_aside:
                yield rows.of_ended(stored) if (stored := self._whole(record)) else rows.of_record(record)
            else:
                yield rows.of_record(record)

    def _rows_of_ticks(self) -> Iterator[PlannedRun]:
        for (schedule, due, _), result in self._projection.settled:
            record = self._dates[schedule.name]
            if isinstance(result, Run):
                yield replace(rows.of_projected(result, None, self._projection), due_at=instant(due.tick.at))
            elif isinstance(result, Miss):
                yield rows.of_miss(schedule, record, result, self._now)
            else:
                row = rows.without_a_run(schedule, record, "planned", due.tick.at, CLUSTER_PAUSED)
                row.stuck = True
                yield row

    def _rows_of_the_past(self, shown: set[str]) -> Iterator[PlannedRun]:
        """Missed ticks, and what only the record of dates knows. A run makes up for a date's one tick."""
        for name, own in self._timetables.items():
            record = self._dates[name]
            misses = [miss for miss in own.misses if miss.date == str(self._date)]
            if not _is_frequent(own):
                misses = [] if name in shown or record.run else misses[:1]
            yield from (rows.of_miss(own.schedule, record, miss, miss.at) for miss in misses)
            if name not in shown and not misses and (row := rows.of_date_record(own.schedule, record)):
                yield row

    def _about_the_cluster(self) -> Iterator[str]:
        if self._projection.present.pauses.since is not None:
            yield CLUSTER_PAUSED
        if not self._has_manager:
            yield "No manager is up. The times hold only if one starts now."
        others = Counter(run.date for run in self._runs.values() if run.state not in ENDED)
        del others[str(self._date)]
        if others:
            yield f"Other dates have {counted(others.total(), 'live run')}: {listed(sorted(others))}."
        rules = {name: own.schedule.rule for name, own in self._timetables.items()}
        if on_files := [name for name, rule in rules.items() if rule and rule.on_file]:
            yield f"Files that are still to come would start runs of {listed(on_files)}, which are not simulated."
        if self._coming.unplayed:
            yield "Ticks more than two days before this date's are taken to end well, unless held or paused."
        if self._coming.cut_short:
            yield f"Only the next {MOST_TICKS:,} ticks of {listed(self._coming.cut_short)} are simulated."


def _is_frequent(timetable: Timetable) -> bool:
    return (rule := timetable.schedule.rule) is not None and not fires_once_a_day(rule)
