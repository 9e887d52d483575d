"""The broker's answers to what the rule of waits asks."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache

from jobnet.broker.keys import Key
from jobnet.broker.stores.dates import DateStore
from jobnet.broker.stores.sight import stores_for
from jobnet.broker.transport.connection import Broker
from jobnet.errors import BrokerError, NotFound
from jobnet.model.access import Caller
from jobnet.model.awaiting import AwaitedJobnet, Missing, UnitState, Verdict, Wait, judge
from jobnet.model.dates import DateRecord
from jobnet.model.nodes import Node
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED_WELL, State
from jobnet.model.ticks import require_known, tick_on
from jobnet.text import printable

_PLANS_HELD = 8
_DAY_MS = 86_400_000


class StoredFacts:
    """Reads what concerns a jobnet as a whole only once, however many waits ask. Make a new one to see changes."""

    def __init__(self, broker: Broker, caller: Caller | None = None) -> None:
        self._runs, self._schedules, self._dates, self._deploys, _ = stores_for(broker, caller)
        self._jobnets: dict[str, AwaitedJobnet] = {}
        self._upgraded_at = cache(self._dates.upgraded_at)
        self._plan = lru_cache(_PLANS_HELD)(self._runs.plan)
        self._current = lru_cache(_PLANS_HELD)(self._schedules.current)

    def judge(self, wait: Wait) -> Verdict:
        """A jobnet whose stored data cannot be read holds up the waits for it, and nothing else."""
        if wait.dates and not wait.dates.is_within_limits:
            return Verdict(trouble="The wait is for dates that are not remembered.")
        try:
            verdict = judge(wait, self)
            return verdict._replace(missing=tuple(map(self._with_hold, verdict.missing)))
        except BrokerError:
            raise
        except Exception as error:
            return Verdict(trouble=printable(str(error)[:300]) or type(error).__name__)

    def _with_hold(self, missing: Missing) -> Missing:
        if missing.record.state is State.PENDING and (run := missing.record.run):
            with suppress(NotFound):
                return missing._replace(is_held=Node(self._plan(run).root).is_held(*self._runs.units(run, [0])))
        return missing

    def jobnet(self, name: str) -> AwaitedJobnet:
        if name not in self._jobnets:
            jobnet = AwaitedJobnet(earliest=self._dates.earliest(name))
            if stored := self._schedules.read([name]).get(name):
                # A version outlasts a removal, which must not excuse the dates that went by without the schedule.
                first_stored = min([stored.schedule.created_at, *(own.at for own in self._deploys.versions(name))])
                rule, since = stored.schedule.rule, max(first_stored, self._upgraded_at())
                if rule:
                    require_known(rule)
                on_files = bool(rule and rule.on_file)
                jobnet = AwaitedJobnet(True, None if on_files else rule, since, jobnet.earliest, on_files)
            self._jobnets[name] = jobnet
        return self._jobnets[name]

    def dates(self, name: str, dates: Sequence[datetime.date]) -> Mapping[datetime.date, DateRecord]:
        return self._dates.of_name(name, dates)

    def is_kept(self, run: str) -> bool:
        return self._runs.find(run) is not None

    def runs(self, name: str, date: datetime.date) -> Iterator[RunRecord]:
        """The search ends a day before the date's first tick, unless a run that it is known to have is older."""
        rule, record = self.jobnet(name).rule, self._dates.get(name, date)
        since = tick.at - _DAY_MS if rule and (tick := tick_on(rule, date)) else 0
        unseen_good_runs = record.ended_well
        for run in self._runs.newest_first(name):
            if run.date == date.isoformat():
                unseen_good_runs -= run.state in ENDED_WELL
                yield run
            elif run.submitted_at < since and unseen_good_runs <= 0:
                return

    def unit_state(self, run: str, path: str) -> UnitState:
        try:
            if not (node := self._runs.tree(run, self._plan(run)).find_or_its_maker(path)):
                return "no such unit"
            # Until a rerun has reset all its units, their records may still tell of the time before.
            return State.PENDING if self._runs.get(run).reopening else self._runs.units(run, [node.index])[0].outcome
        except NotFound:
            return "expired"

    def lacks_unit(self, name: str, path: str) -> bool:
        return (current := self._current(name)) is not None and not Node(current.plan.root).find_or_its_maker(path)


def outside_changes(broker: Broker) -> tuple[bytes | None, int]:
    """Differs after each deploy, removal and skip of a date: all that can end a wait and is no news to the engine."""
    return broker.call("GET", Key.LAST_DEPLOY), DateStore(broker).skip_count()
