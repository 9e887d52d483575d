"""Making the runs that schedules start, many to a commit and to each round trip."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from jobnet.broker.manager import dates
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.runs import store_new_run
from jobnet.broker.stores.dates import DateStore
from jobnet.broker.stores.runs import unpack_plan
from jobnet.broker.stores.schedules import ScheduleStore
from jobnet.log import log
from jobnet.model.dates import DateRecord
from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord
from jobnet.model.runs import new_run
from jobnet.model.schedule import Schedule
from jobnet.model.watches import path_text
from jobnet_manager.service.context import Context
from jobnet_manager.service.loading import Loader

# What fits in one commit, in units of runs. A run counts for a few besides its own.
ROOM, _RUN_COST, _BYTES_A_UNIT = 5000, 20, 200
_Day = tuple[str, datetime.date]


@dataclass
class PackedPlan:
    packed: bytes

    @cached_property
    def plan(self) -> Plan:
        """Unpacked only if a run is due."""
        return unpack_plan([self.packed])


class NewRuns:
    """Those of one commit. `add` them while there is `room`, and then `open` them."""

    def __init__(self, context: Context, commit: Commit) -> None:
        self._context, self._commit = context, commit
        self._read: dict[_Day, DateRecord] = {}
        self._used: set[_Day] = set()
        self._runs: list[tuple[RunRecord, PackedPlan]] = []
        self.first_named: dict[str, str] = {}
        """The id of the first that was added for each name."""
        self.room = ROOM

    def read_ahead(self, days: Iterable[_Day]) -> None:
        """Fetch in one round trip what `date` is likely to be asked for."""
        wanted = list(set(days).difference(self._read))
        self._read.update(zip(wanted, DateStore(self._context.broker).read(wanted), strict=True))

    def date(self, name: str, date: datetime.date) -> DateRecord:
        """The date's record as this commit will leave it. The commit fails if an operator changes that date first."""
        if (day := (name, date)) not in self._read:
            self.read_ahead([day])
        if day not in self._used:
            self._used.add(day)
            dates.expect(self._commit, name, date.isoformat(), self._read[day])
        return self._read[day]

    def add(self, schedule: Schedule, jobnet: PackedPlan, run_id: str, date: datetime.date, due_at: int) -> RunRecord:
        """The run takes the orders that wait for its date."""
        record, day = new_run(jobnet.plan, date, "schedule", run_id=run_id), self.date(schedule.name, date)
        record.project, record.version, record.due_at = schedule.project, schedule.version, due_at
        record.orders_ahead, day.orders_ahead = day.orders_ahead, []
        day.tick, day.skipped = "used", False
        self._runs.append((record, jobnet))
        self.first_named.setdefault(schedule.name, run_id)
        self.room -= _RUN_COST + jobnet.plan.root.size + len(jobnet.packed) // _BYTES_A_UNIT
        return record

    def open(self, loader: Loader, now: int) -> None:
        """Store them, and open them in the engine, whose next decisions must go into the same commit.

        An id that has a run starts nothing. That is so after the broker's clock went back, and after a restore.
        """
        taken = ScheduleStore(self._context.broker).stored_runs([record.id for record, _ in self._runs])
        lines = []
        for record, jobnet in self._runs:
            if record.id not in taken and record.id not in self._context.engine.runs:
                store_new_run(self._commit, replace(record, orders_ahead=[]), jobnet.packed, now)
                cause = path_text(record.file) or record.date
                lines.append(f"{record.id} ({record.name}) was started by its schedule, for {cause}.")
                record.submitted_at = now
                loader.load(record, self._commit, jobnet.plan)
        if lines:
            log.info(lines)
