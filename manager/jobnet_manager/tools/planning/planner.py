"""From a client to a `DatePlan`."""

import datetime
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress

from msgspec.structs import replace

from jobnet.client import Client
from jobnet.errors import NotFound
from jobnet.model.records import ManagerSettings, RunRecord
from jobnet.model.schedule import Miss
from jobnet.model.states import ENDED, State
from jobnet.model.times import instant
from jobnet.model.trees import StoredRun
from jobnet.text import counted, listed
from jobnet_manager.engine import Run
from jobnet_manager.tools.planning import rows
from jobnet_manager.tools.planning.coming import MOST_TICKS, Coming
from jobnet_manager.tools.planning.date_plan import DatePlan, PlannedRun
from jobnet_manager.tools.planning.facts import ProjectedFacts
from jobnet_manager.tools.planning.obstacles import CLUSTER_PAUSED
from jobnet_manager.tools.planning.projection import Present, Projection
from jobnet_manager.tools.planning.reading import DateReading, asked_date
from jobnet_manager.tools.simulation.lists import parse_counts


def plan_date(client: Client, date: datetime.date | str | None = None, items: Mapping[str, int] = {}) -> DatePlan:
    """What has become of a business date, and what will. It changes nothing, and needs no manager.

    `items` says, by output, how many items to assume for the lists that jobs have yet to write for a `for_each`.

    >>> plan_date(Client()).ends_at
    """
    item_counts = parse_counts(counts := [f"{name}={count}" for name, count in items.items()])
    if client.server:  # It takes several operations for each schedule, so the server does it.
        client.operations.cluster.time()  # Only operations check the server's release.
        day = {"date": str(asked)} if (asked := asked_date(date)) else {}
        return client.server.get("/api/plan", {**day, "items": counts}, DatePlan)
    return _Planner(client, DateReading(client, date), item_counts).result()


class _Planner:
    def __init__(self, client: Client, reading: DateReading, item_counts: Mapping[str, int]) -> None:
        self._reading, self._stored, operations = reading, reading.stored, client.operations
        self._coming = Coming(list(reading.timetables.values()), reading.date, reading.now)
        self._has_manager, settings = self._stored.settings()
        hosts = {host.host: host for host in operations.hosts.all()}
        settings = settings or ManagerSettings("the manager's host")
        paused = {own.name for own in reading.schedules if own.paused_by}
        facts = ProjectedFacts(self._stored, self._coming.unplayed, paused)
        present = Present(reading.now, settings, operations.records.pauses(), hosts)
        self._projection = Projection(present, reading.date, self._stored, facts, item_counts)

    def result(self) -> DatePlan:
        reading = self._reading
        open_runs = [run for run in reading.runs.values() if run.id in reading.open_ids]
        whole = [stored for run in open_runs if not run.set_aside and (stored := self._whole(run))]
        # Read again, as a run may have ended since. A tick that has fired since is played, so it needs its orders.
        fresh = self._stored.date_records(reading.date, list(reading.dates))
        for name, record in fresh.items():
            record.orders_ahead = reading.dates[name].orders_ahead
        self._projection.facts.remember(reading.date, fresh)
        self._projection.take_over(whole, [run for run in open_runs if run.set_aside])
        self._projection.play_on(self._coming.ticks, reading.runs)
        runs = [*self._rows_of_runs(), *self._rows_of_ticks()]
        return reading.plan(runs, [*self._about_the_cluster(), *self._projection.lists.sentences()])

    def _whole(self, record: RunRecord) -> StoredRun | None:
        with suppress(NotFound):  # It has just expired, or been purged.
            return self._stored.whole_run(replace(record, hosts=[*record.hosts]))
        return None

    def _rows_of_runs(self) -> Iterator[PlannedRun]:
        for record in self._reading.own_runs():
            if record.state not in ENDED and (run := self._projection.engine.runs.get(record.id)):
                yield rows.of_projected(run, record, self._projection)
            elif (record.late or State.BYPASSED in record.counts) and not record.set_aside:
                yield rows.of_ended(stored) if (stored := self._whole(record)) else rows.of_record(record)
            else:
                yield rows.of_record(record)

    def _rows_of_ticks(self) -> Iterator[PlannedRun]:
        for (schedule, due, _), result in self._projection.settled:
            record = self._reading.dates[schedule.name]
            if isinstance(result, Run):
                yield replace(rows.of_projected(result, None, self._projection), due_at=instant(due.tick.at))
            elif isinstance(result, Miss):
                yield rows.of_miss(schedule, record, result, self._reading.now)
            else:
                row = rows.without_a_run(schedule, record, "planned", due.tick.at, CLUSTER_PAUSED)
                row.stuck = True
                yield row

    def _about_the_cluster(self) -> Iterator[str]:
        if self._projection.present.pauses.since is not None:
            yield CLUSTER_PAUSED
        if not self._has_manager:
            yield "No manager is up. The times hold only if one starts now."
        others = Counter(run.date for run in self._reading.runs.values() if run.state not in ENDED)
        del others[str(self._reading.date)]
        if others:
            yield f"Other dates have {counted(others.total(), 'live run')}: {listed(sorted(others))}."
        if on_files := [own.name for own in self._reading.schedules if own.rule and own.rule.on_file]:
            yield f"Files that are still to come would start runs of {listed(on_files)}, which are not simulated."
        if self._coming.unplayed:
            yield "Ticks more than two days before this date's are taken to end well, unless held or paused."
        if self._coming.cut_short:
            yield f"Only the next {MOST_TICKS:,} ticks of {listed(self._coming.cut_short)} are simulated."
