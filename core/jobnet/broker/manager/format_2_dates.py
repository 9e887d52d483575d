"""The part of the migration to format 2 that builds the record of dates, and the index of runs by name.

It works everything out before it writes, and only overwrites, so it can be begun any number of times.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, takewhile

from msgspec.json import encode

from jobnet.broker.keys import PREFIX, Key, NameKey, month_key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.runs import RunStore
from jobnet.broker.stores.schedules import MISSES_KEPT, ScheduleStore
from jobnet.broker.transport.connection import Broker
from jobnet.model.dates import DateRecord
from jobnet.model.records import RunRecord
from jobnet.model.schedule import Progress, Schedule
from jobnet.model.states import ENDED_WELL, State
from jobnet.model.ticks import fires_once_a_day, require_known, ticks

_A_COMMIT = 500
_RECENT_MS = 7 * 86_400_000
_Records = defaultdict[tuple[str, str], DateRecord]


def build_record_of_dates(broker: Broker) -> Iterator[Commit]:
    records: _Records = defaultdict(DateRecord)
    newest: dict[tuple[str, str], tuple[int, int]] = {}
    runs, schedules = RunStore(broker).newest_first(), ScheduleStore(broker)
    while some_runs := list(islice(runs, _A_COMMIT)):
        commit = Commit(when_full=True)
        for run in some_runs:
            commit.add("ZADD", NameKey.RUNS.of(run.name), run.submitted_at, run.id)
            _note_run(run, records, newest)
            if run.state in ENDED_WELL:
                commit.add("UNLINK", f"{PREFIX}ended-well:{run.date}:{run.name}")
        yield commit
    for name, (schedule, progress, _) in schedules.read(schedules.names(), damage={}).items():
        for miss in schedules.misses(name, min(progress.missed, MISSES_KEPT)) if progress.missed else ():
            record = records[name, miss.date]
            record.tick = "used" if record.run else record.tick or miss.reason
        for date in _recently_settled(schedule, progress):
            records[name, date].tick = records[name, date].tick or "used"
        yield Commit(when_full=True)  # For the lease, which is renewed after each.
    yield from _write(records)
    (commit := Commit(when_full=True)).add("SETNX", Key.DATES_SINCE, broker.time())
    yield commit


def _note_run(run: RunRecord, records: _Records, newest: dict[tuple[str, str], tuple[int, int]]) -> None:
    if run.state is State.SKIPPED:
        return
    key, age = (run.name, run.date), (run.submitted_at, run.sequence)
    record = records[key]
    record.ended_well += run.state in ENDED_WELL
    if run.by == "schedule":
        record.tick = "used"
    if age >= newest.get(key, age):
        record.run, record.state, newest[key] = run.id, run.state, age


def _recently_settled(schedule: Schedule, progress: Progress) -> Iterator[str]:
    """The dates that a deploy could make tick again. Under a short `--keep`, their runs may have expired already."""
    if not (rule := progress.rule) or not fires_once_a_day(rule):
        return
    try:
        require_known(rule)
    except ValueError:  # The ticker says so.
        return
    since = max(progress.through - _RECENT_MS, schedule.rule_since if rule == schedule.rule else schedule.created_at)
    for tick in takewhile(lambda tick: tick.at <= progress.through, ticks(rule, since)):
        yield tick.date.isoformat()


def _write(records: _Records) -> Iterator[Commit]:
    """Newest date first, so that a name's earliest is written last. The stopwatch starts at 0."""
    in_order = iter(sorted(records, reverse=True))
    while some := list(islice(in_order, _A_COMMIT)):
        commit = Commit(when_full=True)
        for name, date in some:
            commit.add("HSET", month_key(name, date), date[8:], encode(records[name, date]))
            commit.add("ZADD", Key.DATES_EXPIRING, 0, month_key(name, date))
            if records[name, date].run:
                commit.add("SET", NameKey.EARLIEST_DATE.of(name), date)
                commit.add("ZADD", Key.DATES_EXPIRING, 0, NameKey.EARLIEST_DATE.of(name))
        yield commit
