"""Adding, listing and steering schedules. None of it needs a manager."""

import datetime
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from zoneinfo import ZoneInfo

from msgspec import Struct

from jobnet.broker.stores.runs import Runs, unpack_plan
from jobnet.broker.stores.schedules import MISSES_KEPT, Stored, StoredSchedules
from jobnet.client.client import Client
from jobnet.client.status import RunSummary
from jobnet.errors import BrokerAway, InputError, NotFound
from jobnet.model.plan import Plan
from jobnet.model.schedule import MissReason, Rule
from jobnet.model.ticks import ticks
from jobnet.model.times import instant
from jobnet.text import printable, quoted, suggestion

if TYPE_CHECKING:
    from jobnet.files.compiler import Jobnet

log = logging.getLogger("jobnet")
_READ_AT_ONCE = 500


class NextRun(Struct):
    at: datetime.datetime
    """In UTC."""
    date: datetime.date
    """The business date."""
    moved: str | None
    """Why it is not at the time that the rule names."""


class MissedTick(Struct):
    at: datetime.datetime | None
    date: str
    reason: MissReason
    message: str


class ScheduleStatus(Struct):
    name: str
    rule: str
    """The cron line, or words like `business day -1 at 18:00`."""
    timezone: str
    paused: bool
    paused_by: str | None
    added_by: str
    next_runs: list[NextRun]
    """While it is paused, the ticks that it will miss."""
    last_run: RunSummary | None
    """None if it has had none, or if that has expired."""
    missed: int
    """How many ticks have started no run."""
    misses: list[MissedTick]
    """The latest of them, newest first."""


def next_runs(rule: Rule, after: int) -> Iterator[NextRun]:
    for tick in ticks(rule, after):
        yield NextRun(datetime.datetime.fromtimestamp(tick.at // 1000, datetime.UTC), tick.date, tick.moved)


def load_scheduled(file: Path, variables: Mapping[str, str] | None = None) -> "tuple[Jobnet, Rule]":
    from jobnet.files.compiler import load_jobnet  # Not above: pydantic would slow every other command.

    jobnet = load_jobnet(file, variables)
    if not jobnet.rule:
        example = 'schedule: {cron: "30 2 * * *", timezone: Asia/Tokyo}'
        raise InputError(printable(f"{file}:1: This jobnet has no `schedule`. Add one, like `{example}`."))
    for warning in jobnet.warnings:
        log.warning("%s", warning)
    return jobnet, jobnet.rule


class Schedules:
    """A name that is not a schedule's raises NotFound.

    >>> Schedules(Client()).add("nightly.yaml").next_runs
    """

    def __init__(self, client: Client) -> None:
        self._client = client

    def add(self, file: str | os.PathLike[str], *, variables: Mapping[str, str] | None = None) -> ScheduleStatus:
        """Store a copy of a jobnet and its calendar, in place of any of that name. A paused one stays paused."""
        jobnet, rule = load_scheduled(Path(file), variables)
        manager, settings = Runs(self._client.broker).manager()
        if manager and settings:
            jobnet.require_channels(settings.channels, str(file))
        return self.add_plan(jobnet.plan, rule)

    def add_plan(self, plan: Plan, rule: Rule) -> ScheduleStatus:
        """`add`, for a jobnet that `jobnet.files.compiler` has already read."""
        self._client.require_shared_names(plan)
        self._stored.add(rule, plan, self._client.by)
        return self.get(plan.name)

    def all(self, *, upcoming: int = 1, misses: int = 1) -> list[ScheduleStatus]:
        """By name, each with up to this many next runs and latest misses."""
        names, now = self._stored.names(), self._client.broker.time()
        pieces = (self._stored.read(names[at : at + _READ_AT_ONCE]) for at in range(0, len(names), _READ_AT_ONCE))
        return [self._status(stored, now, upcoming, misses) for piece in pieces for stored in piece.values()]

    def get(self, name: str, *, upcoming: int = 5, misses: int = MISSES_KEPT) -> ScheduleStatus:
        return self._status(self._read(name), self._client.broker.time(), upcoming, misses)

    def pause(self, name: str) -> ScheduleStatus:
        """Its ticks are recorded as missed until it is resumed, and are not caught up. Live runs go on."""
        self._change(name, "pause", self._client.by)
        return self.get(name)

    def resume(self, name: str) -> ScheduleStatus:
        self._change(name, "resume")
        return self.get(name)

    def remove(self, name: str) -> None:
        """Its runs stay."""
        self._change(name, "remove")

    def run(self, name: str, *, date: datetime.date | None = None) -> str:
        """Start an extra run now, even if it is paused, and return its id. The date is today's in its zone."""
        zone, packed = ZoneInfo(self._read(name).schedule.rule.timezone), self._stored.packed_plans([name])[name]
        if not packed:
            raise self._not_found(name)
        run = self._client.submit_plan(unpack_plan([packed]), date=date or datetime.datetime.now(zone).date())
        with suppress(BrokerAway):  # The run is stored, so this has not failed.
            self._stored.change(name, "ran", run)
        return run

    @property
    def _stored(self) -> StoredSchedules:
        return StoredSchedules(self._client.broker)

    def _read(self, name: str) -> Stored:
        if found := self._stored.read([name.encode(errors="replace").decode()]).get(name):
            return found
        raise self._not_found(name)

    def _change(self, name: str, change: Literal["remove", "pause", "resume"], *more: str) -> None:
        self._read(name)
        self._stored.change(name, change, *more)

    def _not_found(self, name: str) -> NotFound:
        fix = suggestion(name, self._stored.names()) or " `jobnet schedule list` shows those that there are."
        return NotFound(f"There is no schedule {quoted(name)}.{fix}")

    def _status(self, stored: Stored, now: int, upcoming: int, most_misses: int) -> ScheduleStatus:
        schedule, progress, runs = stored.schedule, stored.progress, Runs(self._client.broker)
        records = [record for run in (progress.last_run, stored.manual_run) if run and (record := runs.find(run))]
        wanted = min(most_misses, progress.missed)
        misses = self._stored.misses(schedule.name, wanted) if wanted > 0 else []
        return ScheduleStatus(
            schedule.name,
            str(schedule.rule),
            schedule.rule.timezone,
            schedule.paused_by is not None,
            schedule.paused_by,
            schedule.added_by,
            list(islice(next_runs(schedule.rule, now), upcoming)),
            RunSummary.of(max(records, key=lambda record: record.submitted_at)) if records else None,
            progress.missed,
            [MissedTick(instant(miss.at), miss.date, miss.reason, miss.message) for miss in misses],
        )
