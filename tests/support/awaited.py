"""The facts of one awaited jobnet, worked out from a plain list of its runs."""

import datetime

from jobnet.model.awaiting import AwaitedJobnet
from jobnet.model.dates import DateRecord
from jobnet.model.states import ENDED_WELL, State


class KnownFacts:
    def __init__(self, runs=(), rule=None, known_since=0):
        self.all_runs, self.rule, self.known_since = list(runs), rule, known_since
        """Oldest first."""
        self.expired, self.skipped, self.missed = set(), set(), set()
        self.units = {}
        """The state of the unit `load`, by run. There is no other unit."""

    def jobnet(self, name):
        earliest = min((datetime.date.fromisoformat(run.date) for run in self.all_runs), default=None)
        return AwaitedJobnet(self.rule is not None, self.rule, self.known_since, earliest)

    def dates(self, name, dates):
        return {date: self._record(date.isoformat()) for date in dates}

    def is_kept(self, run):
        return run not in self.expired

    def runs(self, name, date):
        return [run for run in reversed(self.all_runs) if run.date == date.isoformat() and self.is_kept(run.id)]

    def unit_state(self, run, path):
        return "expired" if run in self.expired else self.units[run] if path == "load" else "no such unit"

    def lacks_unit(self, name, path):
        return self.rule is not None and path != "load"

    def _record(self, date):
        if runs := [run for run in self.all_runs if run.date == date and run.state is not State.SKIPPED]:
            return DateRecord(runs[-1].id, runs[-1].state, sum(run.state in ENDED_WELL for run in runs))
        return DateRecord(skipped=date in self.skipped, tick="paused" if date in self.missed else None)
