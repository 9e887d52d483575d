"""What the rule of waits asks: what the broker remembers, with the simulated runs laid over it."""

import datetime
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from jobnet.client.operations.outlook import OutlookOperations
from jobnet.model.awaiting import AwaitedJobnet, UnitState
from jobnet.model.dates import DateRecord
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED_WELL
from jobnet.model.ticks import tick_on
from jobnet_manager.engine import Run
from jobnet_manager.tools.simulation.waits import SimulatedFacts


class ProjectedFacts:
    def __init__(self, stored: OutlookOperations, unplayed: range, paused: set[str]) -> None:
        """A tick whose time is in `unplayed` is taken to end well, unless it is held or its name is in `paused`."""
        self._stored, self._simulated = stored, SimulatedFacts(datetime.date.min)
        self._unplayed, self._paused = unplayed, paused
        self._records: dict[tuple[str, datetime.date], DateRecord] = {}
        self._runs: dict[str, Run] = {}
        self._counted: set[str] = set()
        """The simulated runs that had ended well already, and so are in their date's count."""

    def remember(self, date: datetime.date, records: Mapping[str, DateRecord]) -> None:
        self._records |= {(name, date): record for name, record in records.items()}

    def record(self, name: str, date: datetime.date) -> DateRecord:
        """As stored, and as simulated ticks have changed it since."""
        if (name, date) not in self._records:
            self.remember(date, self._stored.date_records(date, [name]))
        return self._records[name, date]

    def add(self, run: Run) -> None:
        self._simulated.add(run)
        self._runs[run.record.id] = run
        if run.root.record.state in ENDED_WELL:
            self._counted.add(run.record.id)

    def jobnet(self, name: str) -> AwaitedJobnet:
        return self._stored.jobnet(name)

    def dates(self, name: str, dates: Sequence[datetime.date]) -> Mapping[datetime.date, DateRecord]:
        return {date: self._as_it_stands(name, date) for date in dates}

    def _as_it_stands(self, name: str, date: datetime.date) -> DateRecord:
        record = replace(self.record(name, date))
        if run := self._runs.get(record.run or ""):
            record.state = run.root.record.state
        simulated = self._simulated.runs(name, date)
        record.ended_well += sum(run.state in ENDED_WELL and run.id not in self._counted for run in simulated)
        if self._unplayed and not record.run and name not in self._paused and (rule := self.jobnet(name).rule):
            is_held = any(order.action == "hold" for order in record.orders_ahead)
            if not is_held and (tick := tick_on(rule, date)) and tick.at in self._unplayed:
                record.skipped = True
        return record

    def is_kept(self, run: str) -> bool:
        return run in self._runs or self._stored.is_kept(run)

    def runs(self, name: str, date: datetime.date) -> Iterator[RunRecord]:
        yield from self._simulated.runs(name, date)
        yield from (run for run in self._stored.runs(name, date) if run.id not in self._runs)

    def unit_state(self, run: str, path: str) -> UnitState:
        return (self._simulated if run in self._runs else self._stored).unit_state(run, path)

    def lacks_unit(self, name: str, path: str) -> bool:
        return self._stored.lacks_unit(name, path)
