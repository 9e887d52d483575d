"""Which run a user means: its id, `NAME` for the newest of that name, or `NAME@DATE` for that business date's.

An id wins over a name, and a name that itself ends like `@DATE` wins over the date. Whoever resolves a name goes on
with the id, so that a newer run cannot take the first one's place.
"""

import datetime
from contextlib import suppress
from typing import NamedTuple

from jobnet.client.operations.connection import Connection
from jobnet.client.status import PlannedRun
from jobnet.errors import InputError, NotFound
from jobnet.model.dates import DATED
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED, State
from jobnet.text import listed, printable, quoted, suggestion

_MOST_LISTED = 10
_DAY_MS = 86_400_000


class NotStarted(NotFound):
    """A `NAME@DATE` that has had no run. `planned` is what stands in its place, if anything does."""

    def __init__(self, message: str, planned: PlannedRun | None = None) -> None:
        super().__init__(message)
        self.planned = planned


class _Name(NamedTuple):
    name: str
    date: datetime.date | None = None


class RunNames:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def find(self, text: str) -> RunRecord:
        """The run to look at."""
        return self._by_id(text) or self._newest(self._read(text))

    def find_to_change(self, text: str, action: str) -> RunRecord:
        """The run to change. Raises InputError if the name fits several live ones.

        A kill takes the live one though a newer has ended. Other changes pass over only what `overlap` skipped.
        """
        if record := self._by_id(text):
            return record
        live = self._live(name := self._read(text))
        if len(live) > 1:
            runs = listed([f"{run.id} ({run.date}, {run.state})" for run in live], _MOST_LISTED)
            by_date = "" if len({run.date for run in live}) == 1 else " or as NAME@DATE"
            everything = ", or kill them all with --all" if action == "kill" else ""
            raise InputError(
                f"{quoted(text)} fits {len(live):,} live runs, so nothing was changed: {runs}. "
                f"Name one by its id{by_date}{everything}."
            )
        if live and action == "kill":
            return live[0]
        newest = self._newest(name)
        return live[0] if live and newest.state is State.SKIPPED else newest

    def find_all_live(self, text: str) -> list[RunRecord]:
        """Every live run that fits, oldest first. With none live, the run that `find` gives."""
        if record := self._by_id(text):
            return [record]
        return self._live(name := self._read(text)) or [self._newest(name)]

    def undated(self, text: str) -> bool:
        """Whether the text is a name alone."""
        return not self._by_id(text) and not self._read(text).date

    def dated(self, text: str) -> bool:
        """Whether the text is a `NAME@DATE`."""
        return not self._by_id(text) and self._read(text).date is not None

    def _by_id(self, text: str) -> RunRecord | None:
        """Raises for the id of a run that was purged."""
        runs = self._connection.runs
        return runs.find(text) or (runs.get(text) if runs.find_even_if_purged(text) else None)

    def _read(self, text: str) -> _Name:
        text = text.encode(errors="replace").decode()
        if (dated := DATED.fullmatch(text)) and not self._is_known(text):
            with suppress(ValueError):
                return _Name(dated[1], datetime.date.fromisoformat(dated[2]))
        return _Name(text)

    def _is_known(self, name: str) -> bool:
        return bool(self._connection.dates.earliest(name) or self._connection.schedules.read([name]))

    def _live(self, wanted: _Name) -> list[RunRecord]:
        named = (run for run in self._connection.runs.open() if run.name == wanted.name and run.state not in ENDED)
        return [run for run in named if not wanted.date or run.date == str(wanted.date)]

    def _newest(self, wanted: _Name) -> RunRecord:
        if wanted.date:
            return self._of_date(wanted.name, wanted.date)
        if record := next(self._connection.runs.newest_first(wanted.name), None):
            return record
        raise self._not_found(wanted.name)

    def _of_date(self, name: str, date: datetime.date) -> RunRecord:
        runs, remembered = self._connection.runs, self._connection.dates.get(name, date)
        if remembered.run and not remembered.skipped:
            if record := runs.find(remembered.run):
                return record
            raise NotFound(
                f"Run {remembered.run} of {name}@{date} ended {remembered.state}, and has expired or was purged."
            )
        # The record of dates leaves out runs that `overlap` skipped. In no zone does a date begin a day early.
        since = ((date - datetime.date(1970, 1, 1)).days - 1) * _DAY_MS
        left_out = (run for run in runs.newest_first(name, since) if run.date == str(date))
        if not remembered.orders_ahead and (record := next(left_out, None)):
            return record
        if not self._is_known(name):
            raise NotStarted(str(self._not_found(name, f"{name}@{date}")))
        from jobnet.client.operations.planned import describe_date  # Only this case needs the rules of schedules.

        raise NotStarted(*describe_date(self._connection, name, date, remembered))

    def _not_found(self, name: str, typed: str = "") -> NotFound:
        schedules = self._connection.schedules.names()
        if name in schedules:
            return NotFound(f"{name} has no run that is kept. For one that is to come, add its date: {name}@DATE.")
        before, _, after = name.rpartition("@")
        if before and self._is_known(before):
            return NotFound(f"{quoted(after)} is not a date. Write it like {printable(before)}@2027-03-31.")
        fix = suggestion(name, schedules) or " It may have expired; `jobnet runs` lists those that are kept."
        return NotFound(f"There is no run {quoted(typed or name)}.{fix}")


def introduction(typed: str, run: RunRecord) -> str:
    """What goes before the answer to a change, so that whoever gave a name learns which run it took."""
    return "" if typed == run.id else f"Run {run.id} ({run.name}@{run.date}): "
