"""`Schedules`, the Python client's way to add, list and steer schedules. None of it needs a manager."""

import datetime
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from jobnet.broker.stores.schedules import MISSES_KEPT
from jobnet.client import arguments
from jobnet.client.client import Client
from jobnet.client.schedule_status import ScheduleStatus
from jobnet.errors import InputError
from jobnet.log import log
from jobnet.model.plan import Plan
from jobnet.model.schedule import Rule
from jobnet.text import printable

if TYPE_CHECKING:
    from jobnet.files.compiler import Jobnet


def load_scheduled(file: Path, variables: Mapping[str, str] | None = None) -> "tuple[Jobnet, Rule]":
    from jobnet.files.compiler import load_jobnet  # Not above: pydantic would slow every other command.

    jobnet = load_jobnet(file, variables)
    if not jobnet.rule:
        example = 'schedule: {cron: "30 2 * * *", timezone: Asia/Tokyo}'
        raise InputError(printable(f"{file}:1: This jobnet has no `schedule`. Add one, like `{example}`."))
    for warning in jobnet.warnings:
        log.warning("%s", warning)
    return jobnet, jobnet.rule


@arguments.checks_types
class Schedules:
    """A cluster's schedules. A name that is not a schedule's raises NotFound.

    >>> Schedules(Client()).add("nightly.yaml").next_runs
    """

    def __init__(self, client: Client) -> None:
        self._operations = client.operations.schedules

    def add(self, file: str | os.PathLike[str], *, variables: Mapping[str, str] | None = None) -> ScheduleStatus:
        """Store a copy of a jobnet and its calendar, in place of any of that name. A paused one stays paused."""
        jobnet, rule = load_scheduled(Path(file), arguments.variables(variables))
        if (channels := self._operations.channels()) is not None:
            jobnet.require_channels(channels, str(file))
        return self.add_plan(jobnet.plan, rule)

    def add_plan(self, plan: Plan, rule: Rule) -> ScheduleStatus:
        """`add`, for a jobnet that `jobnet.files.compiler` has already read."""
        return self._operations.add(plan, rule)

    def all(self, *, upcoming: int = 1, misses: int = 1) -> list[ScheduleStatus]:
        """Every schedule, by name, each with up to this many next runs and latest misses."""
        arguments.count(upcoming, "`upcoming`")
        arguments.count(misses, "`misses`")
        return self._operations.all(upcoming, misses)

    def get(self, name: str, *, upcoming: int = 5, misses: int = MISSES_KEPT) -> ScheduleStatus:
        arguments.count(upcoming, "`upcoming`")
        arguments.count(misses, "`misses`")
        return self._operations.get(name, upcoming, misses)

    def pause(self, name: str) -> ScheduleStatus:
        """Record the schedule's ticks as missed until it is resumed. They are not caught up. Live runs go on."""
        return self._operations.pause(name)

    def resume(self, name: str) -> ScheduleStatus:
        return self._operations.resume(name)

    def remove(self, name: str) -> None:
        """Remove a schedule. Its runs stay."""
        self._operations.remove(name)

    def run(self, name: str, *, date: datetime.date | str | None = None) -> str:
        """Start an extra run now, even if paused, and return its id. The default date is today in its zone."""
        return self._operations.run(name, arguments.business_date(date))
