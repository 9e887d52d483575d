"""Operations on the business dates of a schedule: running them by hand, and changing them ahead of time.

None needs a manager. Each write is refused if the date has changed since it was read, and so is the leader's commit
of a tick, so neither can undo or repeat what the other did.
"""

import datetime
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from jobnet.broker.stores.dates import DateStore
from jobnet.broker.stores.runs import Claim, DateTaken
from jobnet.broker.stores.schedules import Current, ScheduleStore
from jobnet.client.backfills import Backfill, DatedRun, LeftOut
from jobnet.client.operations.connection import Connection, until_acknowledged
from jobnet.client.operations.schedule_names import no_such_schedule
from jobnet.client.operations.submissions import SubmissionOperations
from jobnet.client.operations.vetting import Vetting
from jobnet.client.operations.watches import fitting_path
from jobnet.errors import BrokerAway, InputError
from jobnet.model.audit import order_id
from jobnet.model.dates import REMEMBERED_DAYS, DateRecord
from jobnet.model.messages import Order
from jobnet.model.nodes import Node
from jobnet.model.orders_ahead import find_stranded, with_order
from jobnet.model.plan import Plan
from jobnet.model.runs import new_run
from jobnet.model.schedule import Rule
from jobnet.model.stamps import date_stamp, require_as_seen
from jobnet.model.states import ENDED, ENDED_WELL
from jobnet.model.ticks import Tick, clock_instant, dates_of, fires_once_a_day, local_time, tick_on, ticks

_MOST_DAYS_AHEAD = 366


class DateOperations:
    def __init__(self, connection: Connection, submissions: SubmissionOperations, by: str) -> None:
        self._connection, self._submissions, self._by = connection, submissions, by

    def run(
        self,
        name: str,
        date: datetime.date | None = None,
        instead: bool = False,
        again: bool = False,
        file: str | None = None,
        utc_offset_s: int | None = None,
    ) -> str:
        """Start a run of the schedule, by default for today, and give its id.

        For a jobnet with no zone, today is the caller's if that gives its `utc_offset_s`, and else this machine's.
        """
        current, now = self._current(name), self._connection.broker.time()
        rule, is_named, date = current.rule, date is not None, date or _today(current, now, utc_offset_s)
        self._submissions.require_shared_names(current.plan)
        if path := _path_for(name, rule, file):
            Vetting(self._connection).require_confined(current.project)
        if not rule or not fires_once_a_day(rule):
            if instead:
                how = "starts on files" if path else "ticks several times a day" if rule else "starts only on demand"
                raise InputError(f"{name} {how}, so there is no one tick to take the place of. Leave out --instead.")
            return self._start(current, date, "tick", file=path)
        record = self._dates.get(name, date)
        if not is_named and not again and not record.run:
            _refuse_if_ambiguous(name, rule, date, now, instead)
        tick = None if instead else tick_to_come(rule, date, record, now)
        if again:
            return self._start(current, date, "nothing" if tick else "tick")
        if tick and not record.run:
            raise InputError(
                f"{_still_to_come(name, rule, tick)} Use --instead to run it now in place of that tick, "
                "or --again to run it both now and then."
            )
        try:
            return self._start(current, date, "date")
        except DateTaken:
            record = self._dates.get(name, date)
            kept = record.run and self._connection.runs.find(record.run)
            fix = f"Use `jobnet rerun {name}@{date}` to run that again, or --again" if kept else "Use --again"
            raise InputError(f"{_has_run(name, date, record)} {fix} to start another.") from None

    def backfill(self, name: str, first: datetime.date, last: datetime.date) -> Backfill:
        """Start a run for each date that has a tick and no run. A repeat starts only what an interrupted one left."""
        current, now, days = self._current(name), self._connection.broker.time(), (last - first).days + 1
        if days < 1:
            raise InputError(f"--from {first} is after --to {last}. Swap them.")
        if days > REMEMBERED_DAYS:
            raise InputError(f"{first} to {last} is {days} days. One backfill takes {REMEMBERED_DAYS} at most.")
        self._submissions.require_shared_names(current.plan)
        rule, done = current.rule, Backfill([], [])
        if rule and rule.on_file:
            raise InputError(f"{name} starts on files, so it has no dates to backfill. Start one file with --file.")
        dates = dates_of(rule, first, last) if rule else [first + datetime.timedelta(day) for day in range(days)]
        if not dates:
            raise InputError(f"{name} has no tick from {first} to {last}. Start one date with --date.")
        for date, record in self._dates.of_name(name, dates).items():
            try:
                if not (reason := _reason_to_leave_out(current, date, record, now)):
                    done.started.append(DatedRun(self._start(current, date, "date", is_backfill=True), str(date)))
            except DateTaken:
                reason = _has_run(name, date, self._dates.get(name, date))
            except BrokerAway as error:
                raise type(error)(f"{error} The backfill stopped at {date}. Repeat it to start the rest.") from None
            if reason:
                done.left_out.append(LeftOut(str(date), reason))
        return done

    def change_ahead(self, order: Order) -> str | None:
        """Hold, release or skip `order.run`, a `NAME@DATE`. None, with nothing changed, if it is for the date's run."""
        name, _, day = order.run.rpartition("@")
        date, now = datetime.date.fromisoformat(day), self._connection.broker.time()
        current = self._schedules.current(name)
        order = replace(order, run=f"{name}@{date}", by=self._by, id=order_id(), at=now)
        while True:
            record = self._dates.get(name, date)
            tick = current and tick_to_come(current.rule, date, record, now)
            if self._is_for_its_run(order, record, bool(tick)):
                return None
            require_as_seen(order.seen, date_stamp(record), order.run)
            node, paths = self._locate(order, current, record)
            if current and (date - _today(current, now)).days > _MOST_DAYS_AHEAD:
                raise InputError(f"{date} is more than {_MOST_DAYS_AHEAD} days ahead. Check the year.")
            orders, done = with_order(record.orders_ahead, replace(order, paths=paths, seen=""), node)
            new = DateRecord(orders_ahead=orders)
            new.skipped = new.asks_to("skip") and not tick
            if self._store(name, date, record, new):
                if new.skipped and order.action == "skip" and not paths:
                    on_file = current and current.rule and current.rule.on_file
                    late = " The run of the day's next file is skipped too, unless you release the date first." * bool(
                        on_file
                    )
                    return f"{order.run} is skipped. Runs that wait for it go on.{late}"
                stands = bool(orders) and orders[-1].id == order.id
                return done + (_caveat(name, current.rule if current else None, tick or None) if stands else "")

    def orders_ahead(self, name: str) -> dict[str, list[Order]]:
        """The changes that wait for runs of this name, by date."""
        return self._dates.orders_ahead([name]).get(name, {})

    def stranded(self, plans: Sequence[Plan]) -> list[str]:
        """A warning for each change ahead of time whose path these plans do not have."""
        waiting = self._dates.orders_ahead([plan.name for plan in plans])
        return [
            warning
            for plan in plans
            for orders in waiting.get(plan.name, {}).values()
            for warning in find_stranded(orders, plan)
        ]

    @property
    def _dates(self) -> DateStore:
        return self._connection.dates

    @property
    def _schedules(self) -> ScheduleStore:
        return self._connection.schedules

    def _current(self, name: str) -> Current:
        if current := self._schedules.current(name):
            return current
        raise no_such_schedule(name, self._schedules)

    def _start(
        self, current: Current, date: datetime.date, claim: Claim, is_backfill: bool = False, file: bytes = b""
    ) -> str:
        record = new_run(current.plan, date, self._by)
        record.file = file
        record.project, record.version, record.backfill = current.project, current.version, is_backfill
        in_doubt = f"The run may or may not have started: look for {record.id} in `jobnet runs`."
        run = until_acknowledged(lambda: self._connection.runs.submit(record, current.plan, claim), in_doubt)
        with suppress(BrokerAway):  # The run is stored, so this has not failed.
            self._schedules.change(record.name, "ran", run)
        return run

    def _is_for_its_run(self, order: Order, record: DateRecord, has_tick_to_come: bool) -> bool:
        """A run that was submitted ahead of the tick is not what is meant, once it has ended.

        Nor is one that went wrong and is gone, or its date could never be skipped.
        """
        if not record.run or record.state not in ENDED:
            return bool(record.run)
        if (has_tick_to_come and not record.has_fired) or (order.action == "release" and record.orders_ahead):
            return False
        return record.state in ENDED_WELL or self._connection.runs.find(record.run) is not None

    def _locate(self, order: Order, current: Current | None, record: DateRecord) -> tuple[Node | None, tuple[str, ...]]:
        """The order's unit in the current version, and its path as stored.

        What was asked can be taken back though its unit or schedule is gone, and the whole run of a name that has had
        runs needs no schedule.
        """
        name, paths = order.run.rpartition("@")[0], tuple(filter(None, order.paths))
        if len(paths) > 1:
            raise InputError(f"{order.run} has not started, so name one path at a time.")
        was_asked = order.action == "release" and any(old.paths == paths for old in record.orders_ahead)
        if not current:
            if was_asked or (not paths and self._dates.earliest(name)):
                return None, paths
            raise no_such_schedule(name, self._schedules)
        root, path = Node(current.plan.root), "".join(paths)
        node = root.find(path) if was_asked else root.locate(path)
        return node, (node.path,) if node and node.path else paths

    def _store(self, name: str, date: datetime.date, old: DateRecord, new: DateRecord) -> bool:
        in_doubt = "The change may or may not be recorded."
        return until_acknowledged(lambda: self._dates.change_ahead(name, date, old, new), in_doubt)


def _path_for(name: str, rule: Rule | None, file: str | None) -> bytes:
    if rule and rule.on_file and file is not None:
        return fitting_path(name, rule.on_file, file)
    if rule and rule.on_file:
        raise InputError(
            f"{name} starts on files, so a run needs one. Add --file, with its path on {rule.on_file.host}."
        )
    if file is not None:
        raise InputError(f"{name} does not start on files. Leave out --file.")
    return b""


def _today(current: Current, now: int, utc_offset_s: int | None = None) -> datetime.date:
    zone = current.rule.timezone if current.rule else current.plan.timezone
    if not zone and utc_offset_s is not None and abs(utc_offset_s) < 86_400:
        return datetime.datetime.fromtimestamp(now / 1000 + utc_offset_s, datetime.UTC).date()
    return datetime.datetime.fromtimestamp(now / 1000, ZoneInfo(zone) if zone else None).date()


def tick_to_come(rule: Rule | None, date: datetime.date, record: DateRecord, now: int) -> Tick | None:
    """The date's next tick, if one that would start a run is not yet due."""
    if not rule or not (first := tick_on(rule, date)):
        return None
    if fires_once_a_day(rule):
        return first if first.at > now and not record.has_fired else None
    same_day = takewhile(lambda tick: tick.at < first.at + 86_400_000, ticks(rule, max(now, first.at - 1)))
    return next((tick for tick in same_day if tick.date == date), None)


def _refuse_if_ambiguous(name: str, rule: Rule, today: datetime.date, now: int, instead: bool) -> None:
    """Under `at: "25:30"`, the tick that falls today has yesterday's date, and may well be the one that is meant."""
    own, first = tick_on(rule, today), next(ticks(rule, clock_instant(rule.timezone, today, 0) - 1), None)
    if instead and not own and first and first.date < today and first.at > now:
        raise InputError(f"{_still_to_come(name, rule, first)} {today} has none. Add --date {first.date}.")
    if own and own.at > now and first and first.date < today and (first.at > now or not instead):
        raise InputError(
            f"{_still_to_come(name, rule, own)} The one before it, at {local_time(rule, first)}, is for {first.date}. "
            "Say which you mean with --date, and add --instead to take the place of a tick that is still to come."
        )


def _reason_to_leave_out(current: Current, date: datetime.date, record: DateRecord, now: int) -> str | None:
    name, rule = current.plan.name, current.rule
    if record.run or record.has_fired:
        return _has_run(name, date, record)
    if record.skipped:
        return f"{name}@{date} was skipped. `jobnet release {name}@{date}` takes that back."
    if rule and (tick := tick_to_come(rule, date, record, now)):
        return _still_to_come(name, rule, tick)
    return None


def _caveat(name: str, rule: Rule | None, tick: Tick | None) -> str:
    """Which run a change ahead of time reaches, unless that is simply the date's one tick."""
    if rule and rule.on_file:
        return f" That is only the run of the day's next file. `jobnet schedule pause {name}` holds them all back."
    if not rule or not tick:
        return " No tick is to come for that date, so this applies when it is run by hand."
    if fires_once_a_day(rule):
        return ""
    return f" That is only the first of the day's runs. `jobnet schedule pause {name}` stops them all."


def _has_run(name: str, date: datetime.date, record: DateRecord) -> str:
    return f"{name}@{date} already has " + (f"run {record.run} ({record.state})." if record.run else "had its run.")


def _still_to_come(name: str, rule: Rule, tick: Tick) -> str:
    return f"The tick of {name}@{tick.date} is still to come, at {local_time(rule, tick)}."
