"""Operations on schedules. `Schedules` says what each does. None needs a manager."""

import datetime
from itertools import islice, takewhile
from typing import Literal

from msgspec.structs import asdict

from jobnet.broker.stores.deploys import ANY_DEPLOY, Upload
from jobnet.broker.stores.schedules import MISSES_KEPT, ScheduleStore, StoredSchedule
from jobnet.client.operations.connection import Connection
from jobnet.client.operations.dates import tick_to_come
from jobnet.client.operations.schedule_names import no_such_schedule
from jobnet.client.operations.submissions import SubmissionOperations
from jobnet.client.operations.watches import WatchFacts
from jobnet.client.schedule_status import (
    FileStatus,
    MissedTick,
    NextRun,
    ResumedSchedule,
    ScheduleDate,
    ScheduleStatus,
    next_runs,
)
from jobnet.client.status import RunSummary
from jobnet.errors import InputError
from jobnet.model.dates import REMEMBERED_DAYS, DateRecord
from jobnet.model.schedule import Rule
from jobnet.model.ticks import fires_once_a_day, ticks
from jobnet.model.times import instant

_MOST_UPCOMING = 10_000


class ScheduleOperations:
    def __init__(self, connection: Connection, submissions: SubmissionOperations, by: str) -> None:
        self._connection, self._submissions, self._by = connection, submissions, by

    def channels(self) -> list[str] | None:
        """The channels that a schedule may notify, or None if no manager is up to say, or the caller is limited."""
        manager, settings = self._connection.runs.manager()
        return list(settings.channels) if manager and settings and not self._connection.caller.is_limited else None

    def names(self) -> list[str]:
        return self._stored.names()

    def all(self, upcoming: int = 1, misses: int = 1, names: list[str] | None = None) -> list[ScheduleStatus]:
        """Every schedule that can be read, or those among `names`."""
        found = self._stored.read(self.names() if names is None else names, damage={})
        return self._statuses(list(found.values()), upcoming, misses)

    def get(self, name: str, upcoming: int = 5, misses: int = MISSES_KEPT) -> ScheduleStatus:
        return self._statuses([self._read(name)], upcoming, misses)[0]

    def calendar(self, name: str, first: datetime.date, last: datetime.date) -> list[ScheduleDate]:
        """How each business date from `first` to `last` stands. One with no tick, run or order is left out."""
        if not 0 <= (last - first).days < REMEMBERED_DAYS:
            raise InputError(f"A calendar has 1 to {REMEMBERED_DAYS} days, which {first} to {last} is not.")
        (schedule, progress, _), days = self._read(name), range((last - first).days + 1)
        records = self._connection.dates.of_name(name, [first + datetime.timedelta(day) for day in days])
        kept = {run.id for run in self._connection.runs.records([own.run for own in records.values() if own.run])}
        found, settled = [], max(progress.through, schedule.rule_since)
        for date, record in records.items():
            is_planned = tick_to_come(schedule.rule, date, record, settled) is not None
            if state := record.state or _state_without_a_run(record, is_planned):
                actions = {order.action for order in record.orders_ahead}
                run = record.run if record.run in kept else None
                missed = record.tick if record.tick != "used" else None
                found.append(ScheduleDate(date, state, run, missed, "hold" in actions, "skip" in actions))
        return found

    def why(self, name: str, path: str) -> FileStatus:
        schedule = self._read(name).schedule
        return WatchFacts(self._connection, [schedule], self._connection.broker.time()).about_file(schedule, path)

    def pause(self, name: str) -> ScheduleStatus:
        self._change(name, "pause", self._by)
        return self.get(name)

    def resume(self, name: str) -> ResumedSchedule:
        before = self._change(name, "resume")
        return ResumedSchedule(**asdict(self.get(name)), missed_dates=self._missed_in_pause(before))

    def remove(self, name: str) -> None:
        if name not in self.names():  # It is not read, so that a damaged one can be removed.
            raise no_such_schedule(name, self._stored)
        upload = Upload(self._connection.broker)
        upload.remove(name)
        upload.commit(ANY_DEPLOY)

    @property
    def _stored(self) -> ScheduleStore:
        return self._connection.schedules

    def _read(self, name: str) -> StoredSchedule:
        if found := self._stored.read([name.encode(errors="replace").decode()]).get(name):
            return found
        raise no_such_schedule(name, self._stored)

    def _change(self, name: str, change: Literal["pause", "resume"], *more: str) -> StoredSchedule:
        """Returns the schedule as it was."""
        before = self._read(name)
        self._stored.change(name, change, *more)
        return before

    def _missed_in_pause(self, stored: StoredSchedule) -> list[str]:
        """As many of the latest as one backfill takes. A due tick that no manager has seen yet will be missed too."""
        schedule, now = stored.schedule, self._connection.broker.time()
        if schedule.paused_by is None or not schedule.rule or not fires_once_a_day(schedule.rule):
            return []
        since = max(schedule.created_at, schedule.resumed_at, now - REMEMBERED_DAYS * 86_400_000)
        due = {tick.date: tick.at for tick in takewhile(lambda tick: tick.at <= now, ticks(schedule.rule, since))}
        settled = max(stored.progress.through, schedule.rule_since)
        missed = [
            date
            for date, record in self._connection.dates.of_name(schedule.name, sorted(due)).items()
            if (record.tick == "paused" if record.tick else due[date] > settled)
            and not (record.run or record.skipped or record.asks_to("skip"))
        ]
        return [str(date) for date in missed if (missed[-1] - date).days < REMEMBERED_DAYS]

    def _next_runs(self, name: str, rule: Rule, now: int, count: int) -> list[NextRun]:
        """A once-a-day rule's tick starts nothing if its date has fired, as by `--instead` or before its time moved."""
        coming, found = next_runs(rule, now), list[NextRun]()
        if not fires_once_a_day(rule):
            return list(islice(coming, count))
        while more := list(islice(coming, count - len(found))):
            records = self._connection.dates.of_name(name, [run.date for run in more])
            found += (run for run in more if not records[run.date].has_fired)
        return found

    def _statuses(self, found: list[StoredSchedule], upcoming: int, misses: int) -> list[ScheduleStatus]:
        if not 0 <= upcoming <= _MOST_UPCOMING:
            raise InputError(f"From 0 to {_MOST_UPCOMING:,} next runs can be listed, not {upcoming:,}.")
        now = self._connection.broker.time()
        watches = WatchFacts(self._connection, [stored.schedule for stored in found], now)
        return [self._status(stored, watches, now, upcoming, misses) for stored in found]

    def _status(
        self, stored: StoredSchedule, watches: WatchFacts, now: int, upcoming: int, most_misses: int
    ) -> ScheduleStatus:
        schedule, progress, runs = stored.schedule, stored.progress, self._connection.runs
        records = [record for run in (progress.last_run, stored.manual_run) if run and (record := runs.find(run))]
        wanted = min(most_misses, progress.missed)
        misses = self._stored.misses(schedule.name, wanted) if wanted > 0 else []
        return ScheduleStatus(
            schedule.name,
            str(schedule.rule or "on demand"),
            schedule.rule.timezone if schedule.rule else "UTC",
            schedule.paused_by is not None,
            schedule.paused_by,
            schedule.added_by,
            self._next_runs(schedule.name, schedule.rule, now, upcoming) if schedule.rule else [],
            RunSummary.of(max(records, key=lambda record: record.submitted_at)) if records else None,
            progress.missed,
            [MissedTick(instant(miss.at), miss.date, miss.reason, miss.message) for miss in misses],
            schedule.rule is None,
            schedule.rule is not None and fires_once_a_day(schedule.rule),
            schedule.project or None,
            schedule.version,
            watches.status(schedule),
        )


def _state_without_a_run(record: DateRecord, has_tick_to_come: bool) -> str | None:
    if record.skipped:
        return "bypassed"
    if record.was_missed and not has_tick_to_come:
        return "missed"
    return "planned" if has_tick_to_come or record.orders_ahead else None
