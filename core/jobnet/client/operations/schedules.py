"""Operations on schedules. `Schedules` says what each does. None needs a manager."""

import datetime
from contextlib import suppress
from itertools import islice
from typing import Literal
from zoneinfo import ZoneInfo

from jobnet.broker.stores.schedules import MISSES_KEPT, ScheduleStore, StoredSchedule
from jobnet.client.operations.connection import Connection
from jobnet.client.operations.submissions import SubmissionOperations
from jobnet.client.schedule_status import MissedTick, ScheduleStatus, next_runs
from jobnet.client.status import RunSummary
from jobnet.errors import BrokerAway, NotFound
from jobnet.model.plan import Plan
from jobnet.model.schedule import Rule
from jobnet.model.times import instant
from jobnet.text import quoted, suggestion

_READ_AT_ONCE = 500


class ScheduleOperations:
    def __init__(self, connection: Connection, submissions: SubmissionOperations, by: str) -> None:
        self._connection, self._submissions, self._by = connection, submissions, by

    def channels(self) -> list[str] | None:
        """The channels that a schedule may notify, or None if no manager is up to say."""
        manager, settings = self._connection.runs.manager()
        return list(settings.channels) if manager and settings else None

    def add(self, plan: Plan, rule: Rule) -> ScheduleStatus:
        self._submissions.require_shared_names(plan)
        self._stored.add(rule, plan, self._by)
        return self.get(plan.name)

    def all(self, upcoming: int = 1, misses: int = 1) -> list[ScheduleStatus]:
        names, now = self._stored.names(), self._connection.broker.time()
        pieces = (self._stored.read(names[at : at + _READ_AT_ONCE]) for at in range(0, len(names), _READ_AT_ONCE))
        return [self._status(stored, now, upcoming, misses) for piece in pieces for stored in piece.values()]

    def get(self, name: str, upcoming: int = 5, misses: int = MISSES_KEPT) -> ScheduleStatus:
        return self._status(self._read(name), self._connection.broker.time(), upcoming, misses)

    def pause(self, name: str) -> ScheduleStatus:
        self._change(name, "pause", self._by)
        return self.get(name)

    def resume(self, name: str) -> ScheduleStatus:
        self._change(name, "resume")
        return self.get(name)

    def remove(self, name: str) -> None:
        self._change(name, "remove")

    def run(self, name: str, date: datetime.date | None = None) -> str:
        if not (current := self._stored.current(name)):
            raise self._not_found(name)
        zone = ZoneInfo(current.rule.timezone) if current.rule else None
        run, _ = self._submissions.submit(current.plan, date or datetime.datetime.now(zone).date())
        with suppress(BrokerAway):  # The run is stored, so this has not failed.
            self._stored.change(name, "ran", run)
        return run

    @property
    def _stored(self) -> ScheduleStore:
        return ScheduleStore(self._connection.broker)

    def _read(self, name: str) -> StoredSchedule:
        if found := self._stored.read([name.encode(errors="replace").decode()]).get(name):
            return found
        raise self._not_found(name)

    def _change(self, name: str, change: Literal["remove", "pause", "resume"], *more: str) -> None:
        self._read(name)
        self._stored.change(name, change, *more)

    def _not_found(self, name: str) -> NotFound:
        fix = suggestion(name, self._stored.names()) or " `jobnet schedule list` shows those that there are."
        return NotFound(f"There is no schedule {quoted(name)}.{fix}")

    def _status(self, stored: StoredSchedule, now: int, upcoming: int, most_misses: int) -> ScheduleStatus:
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
            list(islice(next_runs(schedule.rule, now), upcoming)) if schedule.rule else [],
            RunSummary.of(max(records, key=lambda record: record.submitted_at)) if records else None,
            progress.missed,
            [MissedTick(instant(miss.at), miss.date, miss.reason, miss.message) for miss in misses],
        )
