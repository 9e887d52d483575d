"""The simulator's answers to what the rule of waits asks."""

import datetime
from collections import defaultdict
from collections.abc import Mapping, Sequence

from jobnet.model.awaiting import AwaitedJobnet, UnitState
from jobnet.model.dates import DateRecord
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED_WELL, State
from jobnet_manager.engine import Run


class SimulatedFacts:
    """The simulated runs are all that there have ever been, and no jobnet has a rule. So no earlier date is awaited."""

    def __init__(self, first_date: datetime.date) -> None:
        self._jobnet = AwaitedJobnet(earliest=first_date)
        self._by_id: dict[str, Run] = {}
        self._by_date: defaultdict[tuple[str, str], list[Run]] = defaultdict(list)

    def add(self, run: Run) -> None:
        self._by_id[run.record.id] = run
        self._by_date[run.record.name, run.record.date].append(run)

    def jobnet(self, name: str) -> AwaitedJobnet:
        return self._jobnet

    def dates(self, name: str, dates: Sequence[datetime.date]) -> Mapping[datetime.date, DateRecord]:
        return {date: _record(self.runs(name, date)) for date in dates}

    def is_kept(self, run: str) -> bool:
        return True

    def runs(self, name: str, date: datetime.date) -> list[RunRecord]:
        runs = reversed(self._by_date.get((name, date.isoformat()), []))
        return [run.summary() for run in runs if run.root.record.state is not State.SKIPPED]

    def unit_state(self, run: str, path: str) -> UnitState:
        own = self._by_id[run]
        node = own.root.find_or_its_maker(path)
        return node.record.outcome if node else "no such unit"

    def lacks_unit(self, name: str, path: str) -> bool:
        return False


def _record(newest_first: Sequence[RunRecord]) -> DateRecord:
    if not newest_first:
        return DateRecord()
    newest = newest_first[0]
    return DateRecord(newest.id, newest.state, sum(run.state in ENDED_WELL for run in newest_first))
