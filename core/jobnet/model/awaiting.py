"""`wait_for: {jobnet: X}`: the one rule for which dates of X a wait needs, and which of those are missing.

The manager and `why` give it the broker's facts, and the simulator its own.
"""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

from jobnet.model.dates import DateRecord
from jobnet.model.plan import AwaitedDates
from jobnet.model.records import RunRecord
from jobnet.model.schedule import Rule
from jobnet.model.states import ENDED_WELL
from jobnet.model.ticks import dates_of, fires_once_a_day, previous_date, tick_on, ticks

UnitState = str
"""A `State`, "no such unit" or "expired". msgspec could not read a union of the two back."""
NO_STATE = (None, "no such unit", "expired")
MOST_RUNS_OF_A_DATE = 1500
"""Where any run counts, a unit is looked for in this many of the newest. A run each minute fits."""


class Wait(NamedTuple):
    """What a job waits for. Any number of jobs may share one."""

    name: str
    date: str
    """That of the waiting run."""
    dates: AwaitedDates | None
    """None if format 1 stored the wait."""

    @property
    def unit(self) -> str:
        return self.dates.unit if self.dates else ""


class AwaitedJobnet(NamedTuple):
    """What a wait needs to know of a jobnet as a whole. The defaults are those of a name that nobody has used."""

    is_stored: bool = False
    rule: Rule | None = None
    known_since: int = 0
    """When it was first stored, or the cluster was upgraded if that was later."""
    earliest: datetime.date | None = None
    """The earliest business date for which it has had a run."""
    starts_on_files: bool = False
    """It then has no `rule`, as a file may come on any day."""


class Facts(Protocol):
    """What the rule asks about the awaited jobnet."""

    def jobnet(self, name: str) -> AwaitedJobnet: ...
    def dates(self, name: str, dates: Sequence[datetime.date]) -> Mapping[datetime.date, DateRecord]: ...
    def is_kept(self, run: str) -> bool: ...

    def runs(self, name: str, date: datetime.date) -> Iterable[RunRecord]:
        """The date's runs that are kept, newest first."""

    def unit_state(self, run: str, path: str) -> UnitState: ...

    def lacks_unit(self, name: str, path: str) -> bool:
        """Whether the jobnet is stored, and its current version has no such unit."""


class Missing(NamedTuple):
    """A date that keeps a wait from ending."""

    date: datetime.date
    record: DateRecord
    is_kept: bool
    """Whether the record has a run that can still be looked at and rerun."""
    unit_state: UnitState | None = None
    """For a wait with a `unit`, unless the date has no run and the unit may yet come."""
    is_held: bool = False
    """Whether its whole run is. That changes no verdict, so it is filled in only where people read of it."""


class Verdict(NamedTuple):
    """How a wait stands. The defaults are those of one that is met and needs no date."""

    missing: tuple[Missing, ...] = ()
    """Oldest first."""
    records: Mapping[datetime.date, DateRecord] = {}
    """Every date that was judged, as it then stood."""
    jobnet: AwaitedJobnet = AwaitedJobnet()
    any_run_counts: bool = False
    trouble: str = ""
    """Why the wait could not be judged."""

    @property
    def is_met(self) -> bool:
        return not self.missing and not self.trouble

    def turns_on(self, date: datetime.date) -> bool:
        """Whether a run for this date can change the verdict. A first run does for all dates that it follows."""
        return date in self.records or not (self.jobnet.rule or self.jobnet.earliest)

    def is_undone_by_a_new_run(self, date: datetime.date) -> bool:
        return date in self.records and not (self.any_run_counts and self.records[date].ended_well)

    @property
    def turns_on_expiry(self) -> bool:
        """Whether a run has ended well though the awaited unit has not, so that its outcome may come to stand in."""
        return any(one.unit_state not in NO_STATE and one.record.ended_well for one in self.missing)


def judge(wait: Wait, facts: Facts) -> Verdict:
    jobnet, own_date = facts.jobnet(wait.name), datetime.date.fromisoformat(wait.date)
    is_frequent = jobnet.starts_on_files or bool(jobnet.rule and not fires_once_a_day(jobnet.rule))
    any_run_counts = wait.dates is None or is_frequent
    records = facts.dates(wait.name, needed_dates(wait, jobnet.rule))
    found = (
        _find_missing(wait, date, record, any_run_counts, facts)
        for date, record in sorted(records.items())
        if record.run or date == own_date or not _is_before_its_time(jobnet, date)
    )
    return Verdict(tuple(filter(None, found)), records, jobnet, any_run_counts)


def needed_dates(wait: Wait, rule: Rule | None) -> list[datetime.date]:
    """Oldest first. A wait with no `date` needs its run's own, whether or not the rule ticks then."""
    dates, own = wait.dates or AwaitedDates(), datetime.date.fromisoformat(wait.date)
    if dates.previous and rule:
        return list(filter(None, [previous_date(rule, own)]))
    first, last = (-1, -1) if dates.previous else (dates.first, dates.last)
    ordinals = range(max(1, own.toordinal() + first), own.toordinal() + last + 1)
    days = [datetime.date.fromordinal(ordinal) for ordinal in ordinals]
    return dates_of(rule, days[0], days[-1]) if rule and days and (first or dates.only_if_scheduled) else days


def _is_before_its_time(jobnet: AwaitedJobnet, date: datetime.date) -> bool:
    """Whether the date was over before anyone could expect a run for it."""
    if not jobnet.rule:
        return jobnet.earliest is not None and date < jobnet.earliest
    if (first := tick_on(jobnet.rule, date)) and first.at > jobnet.known_since:
        return False
    following = next(ticks(jobnet.rule, jobnet.known_since), None)
    return not following or following.date != date


def _find_missing(
    wait: Wait, date: datetime.date, record: DateRecord, any_run_counts: bool, facts: Facts
) -> Missing | None:
    if not wait.unit:
        if record.skipped or (record.ended_well if any_run_counts else record.state in ENDED_WELL):
            return None
        return Missing(date, record, bool(record.run and facts.is_kept(record.run)))
    state = facts.unit_state(record.run, wait.unit) if record.run else None
    if state in ENDED_WELL:
        return None
    outcome_stands_in = record.skipped or (state == "expired" and record.state in ENDED_WELL)
    if any_run_counts and record.run:
        runs = list(islice(facts.runs(wait.name, date), MOST_RUNS_OF_A_DATE))
        if any(facts.unit_state(run.id, wait.unit) in ENDED_WELL for run in runs):
            return None
        kept_and_well = sum(run.state in ENDED_WELL for run in runs)
        outcome_stands_in = record.skipped or (record.ended_well > kept_and_well and len(runs) < MOST_RUNS_OF_A_DATE)
    is_kept = state not in (None, "expired")
    if (outcome_stands_in or not is_kept) and facts.lacks_unit(wait.name, wait.unit):
        return Missing(date, record, is_kept, "no such unit")
    return None if outcome_stands_in else Missing(date, record, is_kept, state)
