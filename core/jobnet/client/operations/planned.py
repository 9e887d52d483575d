"""What there is to say of a `NAME@DATE` that has no run: when it starts, or why it did not."""

import datetime
import shlex
from collections.abc import Iterator

from jobnet.broker.stores.schedules import StoredSchedule
from jobnet.client.operations.connection import Connection
from jobnet.client.operations.dates import tick_to_come
from jobnet.client.status import PlannedChange, PlannedRun
from jobnet.model.dates import DateRecord
from jobnet.model.orders_ahead import subject_of
from jobnet.model.stamps import date_stamp
from jobnet.model.ticks import Tick, local_time
from jobnet.model.times import instant


def describe_date(
    connection: Connection, name: str, date: datetime.date, record: DateRecord
) -> tuple[str, PlannedRun | None]:
    """The date in words, and as a `PlannedRun` unless it has neither a tick, a miss nor a change."""
    schedules, now = connection.schedules, connection.broker.time()
    stored, current = schedules.read([name]).get(name), schedules.current(name)
    tick = stored and _owed_tick(stored, date, record, now)
    subject = f"{name}@{date}"
    if record.skipped:
        lines = [f"{subject} is skipped: it has no run, and runs that wait for it go on."]
    elif stored and tick:
        lines = list(_about_the_tick(subject, stored, tick, now))
    elif stored and stored.schedule.rule and stored.schedule.rule.on_file:
        files = shlex.join(["jobnet", "schedule", "list", name])
        lines = [f"{subject} has no run, as no file has started one.", f"To see how its files stand: {files}"]
    else:
        missed = f"Its tick was missed ({record.tick})." if record.was_missed else "No tick is to come for it."
        lines = [f"{subject} has no run. {missed}"]
        if stored:
            lines.append(f"To run it: {shlex.join(['jobnet', 'schedule', 'run', name, '--date', str(date)])}")
    if not (tick or record.was_missed or record.skipped or record.orders_ahead):
        return " ".join(lines), None
    by_its_file = bool(current and current.plan.root.hold and not record.asks_to("release"))
    if by_its_file and not record.skipped:
        lines.append(f"Its file holds it. To let it go: {shlex.join(['jobnet', 'release', subject])}")
    for order in record.orders_ahead:
        ending = f": {order.note}" if order.note else "."
        lines.append(f"{order.by} asked to {order.action} {subject_of(order)}{ending}")
    if undoable := [order for order in record.orders_ahead if order.action != "release"]:
        lines.append(f"To take that back: {shlex.join(['jobnet', 'release', subject, *undoable[-1].paths])}")
    return lines[0], PlannedRun(
        id=None,
        name=name,
        state="bypassed" if record.skipped else "missed" if record.was_missed and not tick else "planned",
        date=str(date),
        starts_at=instant(tick.at) if tick else None,
        held=by_its_file or record.asks_to("hold"),
        skipped=record.skipped or record.asks_to("skip"),
        project=(current and current.project) or None,
        version=(current and current.version) or None,
        changes=[
            PlannedChange(instant(order.at), order.by, order.action, "".join(order.paths), order.note or None)
            for order in record.orders_ahead
        ],
        lines=lines,
        stamp=date_stamp(record),
    )


def _owed_tick(stored: StoredSchedule, date: datetime.date, record: DateRecord, now: int) -> Tick | None:
    """The date's tick, if it is to come, or is due and no manager has dealt with it."""
    settled = now if record.tick else min(now, max(stored.progress.through, stored.schedule.rule_since))
    return tick_to_come(stored.schedule.rule, date, record, settled)


def _about_the_tick(subject: str, stored: StoredSchedule, tick: Tick, now: int) -> Iterator[str]:
    schedule = stored.schedule
    assert schedule.rule
    at = local_time(schedule.rule, tick)
    if tick.at > now:
        yield f"{subject} has not started. It is planned for {at}."
    else:
        yield f"{subject} has not started, though it was due at {at}. See `jobnet health`."
    if schedule.paused_by:
        resume = shlex.join(["jobnet", "schedule", "resume", schedule.name])
        yield f"{schedule.paused_by} has paused the schedule, so the tick will be missed. To let it fire: {resume}"
