"""Schedules, their coming runs and their misses. Times are in each schedule's own zone."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain, groupby
from zoneinfo import ZoneInfo

from rich.text import Text

from jobnet.client.schedule_status import NextRun, ScheduleStatus, WatchStatus
from jobnet.model.messages import Order
from jobnet.model.orders_ahead import subject_of
from jobnet.text import counted, printable
from jobnet_manager.ui.terminal.screen import Cell, columns, plain, state_text


def zoned(time: datetime | None, timezone: str) -> str:
    if time is None:
        return ""
    local = time.astimezone(ZoneInfo(timezone))
    return f"{local:%a %Y-%m-%d %H:%M}{f':{local:%S}' if local.second else ''} {local:%Z}"


def outcome_words(schedule: ScheduleStatus, what: str) -> str:
    """What a command did to a schedule, and when that starts next."""
    words = f"{schedule.name} {what}."
    if schedule.on_demand:
        words += " It starts only by `jobnet schedule run`."
    elif watch := schedule.on_file:
        does = "waits until it is resumed" if schedule.paused else "starts a run"
        words += f" Each file that arrives as {watch.glob} on {watch.host} {does}."
    elif schedule.next_runs and not schedule.paused:
        words += f" Its next run is at {zoned(schedule.next_runs[0].at, schedule.timezone)}."
    return printable(words)


def schedule_lines(schedules: Sequence[ScheduleStatus]) -> Iterator[Text]:
    if not schedules:
        yield plain("No schedules. Store some with `jobnet deploy DIR` or `jobnet schedule add FILE`.")
        return
    yield from columns(["NAME", "PROJECT", "VERSION", "RULE", "NEXT", "LAST RUN", "MISSED"], map(_row, schedules))
    if any(schedule.missed for schedule in schedules):
        yield plain("`jobnet schedule list NAME` says why a tick was missed.", "dim")
    if any(own.on_file and (own.on_file.trouble or own.on_file.waiting) for own in schedules):
        yield plain("`jobnet schedule list NAME` says why a file has no run.", "dim")


def detail_lines(schedule: ScheduleStatus, orders_ahead: Mapping[str, Sequence[Order]]) -> Iterator[Text]:
    zone = schedule.timezone
    yield Text.assemble(
        plain(schedule.name, "bold"), plain(f"  {schedule.rule}  {'' if schedule.on_demand else zone}".rstrip())
    )
    version = f"Version {schedule.version}, in the project {schedule.project}. " if schedule.project else ""
    yield plain(f"{version}Added by {schedule.added_by}.", "dim")
    if schedule.paused:
        what = "files wait" if schedule.on_file else "the ticks below start nothing"
        yield plain(f"Paused by {schedule.paused_by}: {what} until it is resumed.", "yellow")
    if last := schedule.last_run:
        yield Text.assemble("Last run: ", _last_run(schedule), plain(f", for {last.file}" if last.file else ""))
    if schedule.on_file:
        yield Text()
        yield from _watch_lines(schedule.on_file)
    elif not schedule.on_demand:
        yield Text()
        yield from next_lines(schedule.next_runs, zone)
    if orders_ahead:
        yield Text()
        orders = chain.from_iterable(orders_ahead.values())
        rows = ([f"{order.action} {subject_of(order)}", order.by, order.note] for order in orders)
        yield from columns(["ASKED AHEAD", "BY", ""], rows)
    if schedule.misses:
        yield Text()
        yield from columns(["MISSED", "DATE", "WHY"], _miss_rows(schedule))
    if earlier := schedule.missed - len(schedule.misses):
        yield plain(f"And {earlier:,} before these.", "dim")


def next_lines(runs: Sequence[NextRun], timezone: str) -> list[Text]:
    rows = ([zoned(run.at, timezone), f"{run.at:%Y-%m-%d %H:%M}", str(run.date), _why_moved(run)] for run in runs)
    return columns(["NEXT", "UTC", "DATE", ""], rows) if runs else [plain("It fires no more.")]


def _watch_lines(watch: WatchStatus) -> Iterator[Text]:
    if watch.trouble:
        yield plain(watch.trouble, "red")
    yield plain(f"{watch.host} last saw {counted(watch.file_count, 'file')}, {watch.waiting_count:,} with no run yet.")
    if watch.waiting:
        yield from columns(["FILE", "WHY"], ([file.path, file.message] for file in watch.waiting))
    if more := watch.waiting_count - len(watch.waiting):
        yield plain(f"And {more:,} after these.", "dim")


def _following(schedule: ScheduleStatus) -> Cell:
    if schedule.paused:
        return Text("paused", "yellow")
    if watch := schedule.on_file:
        waiting = f"{counted(watch.waiting_count, 'file')} waiting" if watch.waiting_count else "next file"
        return Text("in trouble", "red") if watch.trouble else waiting
    if schedule.next_runs:
        return zoned(schedule.next_runs[0].at, schedule.timezone)
    return "" if schedule.on_demand else "never"


def _miss_rows(schedule: ScheduleStatus) -> Iterator[list[Cell]]:
    """Misses in a row that have one date and one cause share a line."""
    for (date, why), alike in groupby(schedule.misses, lambda miss: (miss.date, miss.message)):
        last, *earlier = (zoned(miss.at, schedule.timezone) for miss in alike)
        more = f" Also {counted(len(earlier), 'earlier tick')}, from {earlier[-1]}." if earlier else ""
        yield [last, date, why + more]


def _why_moved(run: NextRun) -> str:
    return f"Moved: {run.moved}." if run.moved else ""


def _row(schedule: ScheduleStatus) -> list[Cell]:
    zone = schedule.timezone
    missed = f"{schedule.missed:,}, last {zoned(schedule.misses[0].at, zone)}" if schedule.misses else ""
    return [
        schedule.name,
        schedule.project or "",
        str(schedule.version or ""),
        schedule.rule,
        _following(schedule),
        _last_run(schedule),
        Text(missed, "red"),
    ]


def _last_run(schedule: ScheduleStatus) -> Text:
    if not (run := schedule.last_run):
        return Text()
    return Text.assemble(plain(run.id, "dim"), f" {zoned(run.submitted_at, schedule.timezone)} ", state_text(run.state))
