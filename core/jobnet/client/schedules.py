"""`Schedules`, the Python client's way to deploy, list and steer schedules. None of it needs a manager."""

import datetime
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from jobnet.broker.stores.schedules import MISSES_KEPT
from jobnet.client import arguments, deploying
from jobnet.client.backfills import Backfill
from jobnet.client.client import Client
from jobnet.client.deploy_status import DeployReport, ScheduleVersion
from jobnet.client.schedule_status import FileStatus, ResumedSchedule, ScheduleStatus
from jobnet.log import log


@arguments.checks_types
class Schedules:
    """A cluster's schedules. A name that is not a schedule's raises NotFound.

    >>> Schedules(Client()).add("nightly.yaml").next_runs
    """

    def __init__(self, client: Client) -> None:
        self._client, self._operations = client, client.operations.schedules

    def deploy(
        self,
        folder: str | os.PathLike[str],
        *,
        project: str | None = None,
        variables: Mapping[str, str] | None = None,
        unset: str | Iterable[str] = (),
        prune: bool = False,
        dry_run: bool = False,
    ) -> DeployReport:
        """Check every jobnet under a folder, and store all of them or none. The project is the folder's name.

        `unset` names the variables whose stored values may be dropped. `prune` removes the project's other schedules,
        and needs `project`.
        """
        asked = deploying.Options(project, arguments.variables(variables), arguments.strings(unset, "`unset`"), dry_run)
        return deploying.deploy_folder(self._client.operations, Path(folder), asked, prune)

    def add(
        self,
        file: str | os.PathLike[str],
        *,
        project: str | None = None,
        variables: Mapping[str, str] | None = None,
        unset: str | Iterable[str] = (),
    ) -> ScheduleStatus:
        """`deploy` for one file. A paused schedule stays paused."""
        asked = deploying.Options(project, arguments.variables(variables), arguments.strings(unset, "`unset`"))
        report = deploying.deploy_file(self._client.operations, Path(file), asked)
        for warning in report.warnings:
            log.warning("%s", warning)
        return self.get(report.only_name())

    def show(self, name: str, *, version: int | None = None) -> ScheduleVersion:
        """The source and variables of the newest version, or of this one, and who deployed each when."""
        return self._client.operations.deploys.show(name, version)

    def all(self, *, upcoming: int = 1, misses: int = 1) -> list[ScheduleStatus]:
        """Every schedule, by name, each with up to this many next runs and latest misses."""
        arguments.count(upcoming, "`upcoming`")
        arguments.count(misses, "`misses`")
        return self._operations.all(upcoming, misses)

    def get(self, name: str, *, upcoming: int = 5, misses: int = MISSES_KEPT) -> ScheduleStatus:
        arguments.count(upcoming, "`upcoming`")
        arguments.count(misses, "`misses`")
        return self._operations.get(name, upcoming, misses)

    def why(self, name: str, path: str) -> FileStatus:
        """Which run a file has started, or why it has started none. The path is that on the schedule's host."""
        return self._operations.why(name, path)

    def pause(self, name: str) -> ScheduleStatus:
        """Record the schedule's ticks as missed until it is resumed. They are not caught up. Files wait."""
        return self._operations.pause(name)

    def resume(self, name: str) -> ResumedSchedule:
        """Start runs again, from the next tick. `backfill` runs the answer's `missed_dates`."""
        return self._operations.resume(name)

    def remove(self, name: str) -> None:
        """Remove a schedule. Its runs stay."""
        self._operations.remove(name)

    def run(
        self,
        name: str,
        *,
        date: datetime.date | str | None = None,
        instead: bool = False,
        again: bool = False,
        file: str | None = None,
    ) -> str:
        """Start a run now, even if paused, and return its id. The default date is today in its zone.

        A rule with one tick a day runs each date once. `instead` takes the place of the date's coming tick, and
        `again` starts a run whatever the date has had. A schedule that starts on files needs a `file`.
        """
        day, utc_offset_s = arguments.business_date(date), time.localtime().tm_gmtoff
        return self._client.operations.dates.run(name, day, instead, again, file, utc_offset_s)

    def backfill(self, name: str, first: datetime.date | str, last: datetime.date | str) -> Backfill:
        """Run each date from `first` to `last` on which the rule ticks and that has no run, one at a time."""
        start, end = arguments.business_date(first, "`first`"), arguments.business_date(last, "`last`")
        assert start
        assert end
        return self._client.operations.dates.backfill(name, start, end)
