"""Commands for schedules and notices."""

import datetime
import shlex
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from jobnet.client import Client, arguments
from jobnet.command_line import BrokerOption, tell, warn
from jobnet.errors import InputError, JobnetError
from jobnet.text import listed, printable, quoted
from jobnet_manager.ui.cli import deploying, options
from jobnet_manager.ui.cli.options import Date, File, Json, Wait, print_json, print_outcome, print_run_id
from jobnet_manager.ui.cli.running import wait_and_exit

if TYPE_CHECKING:
    from jobnet.client.schedule_status import ScheduleStatus

commands = typer.Typer()
schedule = typer.Typer(help="Store jobnets, to start by the clock, on files or on demand.", no_args_is_help=True)
notify = typer.Typer(help="Try out the channels that notices go to.", no_args_is_help=True)
commands.add_typer(schedule, name="schedule")
commands.add_typer(notify, name="notify")
commands.command()(deploying.deploy)
schedule.command()(deploying.add)
_YEARS = range(1971, 2200)


def _names(context: typer.Context, incomplete: str) -> Iterator[str]:
    with suppress(JobnetError):
        names = Client(context.params.get("broker")).operations.schedules.names()
        yield from (name for name in names if name.startswith(incomplete))


Name = Annotated[
    str, typer.Argument(metavar="NAME", help="A schedule, which has its jobnet's name.", autocompletion=_names)
]


@schedule.command("list")
def list_(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Show more of this one alone.", autocompletion=_names)
    ] = None,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Show each schedule's project, version, next run, last run and misses.

    With a name, it also shows the holds and skips that are asked for ahead, and the files that have no run yet.
    """
    operations = Client(broker).operations
    schedules = operations.schedules
    found = schedules.all(misses=10 if json else 1) if name is None else [schedules.get(name)]
    if json:
        return print_json(found)
    from jobnet_manager.ui.terminal.schedules import detail_lines, schedule_lines
    from jobnet_manager.ui.terminal.screen import show

    show(schedule_lines(found) if name is None else detail_lines(found[0], operations.dates.orders_ahead(name)))


@schedule.command("show")
def show_(
    name: Name,
    version: Annotated[int | None, typer.Option(metavar="N", min=0, help="Default: the newest.")] = None,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Show a schedule's source and variables, and who deployed each version when."""
    found = Client(broker).operations.deploys.show(name, version)
    if json:
        return print_json(found)
    from jobnet_manager.ui.terminal.deploys import version_lines
    from jobnet_manager.ui.terminal.screen import show

    show(version_lines(found))


@schedule.command("next")
def next_(
    file: File,
    from_: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="List ticks after this. With no offset, in the schedule's zone."),
    ] = None,
    count: Annotated[int, typer.Option(metavar="N", min=1, max=100_000, help="How many.")] = 10,
    json: Json = False,
) -> None:
    """Show when a file's schedule would fire. It needs no broker."""
    from jobnet.client.schedule_status import next_runs
    from jobnet.files.compiler import load_jobnet

    jobnet = load_jobnet(file)
    if not (rule := jobnet.rule):
        example = 'schedule: {cron: "30 2 * * *", timezone: Asia/Tokyo}'
        raise InputError(printable(f"{file}:1: This jobnet has no `schedule`. Add one, like `{example}`."))
    if rule.on_file:
        raise InputError(printable(f"{file} starts on files, at no set times. `jobnet schedule list` shows those."))
    for warning in jobnet.warnings:
        warn(warning)
    after = int(time.time() if from_ is None else _time(from_, rule.timezone).timestamp()) * 1000
    found = list(islice(next_runs(rule, after), count))
    if json:
        return print_json([run.at for run in found])
    from jobnet_manager.ui.terminal.schedules import next_lines
    from jobnet_manager.ui.terminal.screen import show

    show(next_lines(found, rule.timezone))


@schedule.command()
def run(
    name: Name,
    date: Date = None,
    instead: Annotated[bool, typer.Option("--instead", help="Take the place of the date's coming tick.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Even if the date has a run, or a tick to come.")] = False,
    from_: Annotated[str | None, typer.Option("--from", metavar="YYYY-MM-DD", help="Backfill from this date.")] = None,
    to: Annotated[str | None, typer.Option("--to", metavar="YYYY-MM-DD", help="Backfill up to this date.")] = None,
    file: Annotated[str | None, typer.Option(metavar="PATH", help="For `on_file`: the file to run it for.")] = None,
    wait: Wait = False,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Start a run now, or backfill a range of dates, and print the ids.

    A rule with one tick a day runs each date once. A backfill runs each date that has a tick and no run, oldest first
    and one at a time.
    """
    client = Client(broker)
    first, last = arguments.business_date(from_, "--from"), arguments.business_date(to, "--to")
    if first or last:
        if not first or not last or date or instead or again or file:
            raise InputError(
                "A backfill takes both --from and --to, and none of --date, --instead, --again and --file."
            )
        return _backfill(client, name, first, last, wait, json)
    day, utc_offset_s = options.business_date(date), time.localtime().tm_gmtoff
    started = client.operations.dates.run(name, day, instead, again, file, utc_offset_s)
    print_run_id(started, json, wait)
    if wait:
        wait_and_exit(client, started, json, to_stderr=True)
    options.warn_of_problems(client, started)


@schedule.command()
def why(
    name: Name,
    path: Annotated[str, typer.Argument(metavar="PATH", help="A file's whole path on the schedule's host.")],
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Say which run a file has started, or why it has started none."""
    found = Client(broker).operations.schedules.why(name, path)
    if json:
        return print_json(found)
    print(printable(f"{found.path}: {found.message}"))


@schedule.command()
def pause(name: Name, json: Json = False, broker: BrokerOption = None) -> None:
    """Start no runs until it is resumed.

    The ticks in between are recorded as missed, and are not caught up. Files wait, and live runs go on.
    """
    _say(Client(broker).operations.schedules.pause(name), "is paused", json)


@schedule.command()
def resume(name: Name, json: Json = False, broker: BrokerOption = None) -> None:
    """Start runs again, from the next tick.

    For a rule with one tick a day, it names the dates that were missed, and the command that runs them.
    """
    resumed = Client(broker).operations.schedules.resume(name)
    _say(resumed, "is active", json)
    if (dates := resumed.missed_dates) and not json:
        backfill = shlex.join(["jobnet", "schedule", "run", name, "--from", dates[0], "--to", dates[-1]])
        print(f"Missed in the pause: {listed(dates, 10)}.")
        print(printable(f"To run {'them' if dates[1:] else 'it'}: {backfill}"))


@schedule.command()
def remove(name: Name, json: Json = False, broker: BrokerOption = None) -> None:
    """Remove a schedule. Its runs stay, and live ones go on."""
    Client(broker).operations.schedules.remove(name)
    print_outcome(f"{name} is removed.", {"name": name}, json)


@notify.command("test")
def test(
    channel: Annotated[str, typer.Argument(metavar="CHANNEL", help="One of the `channels` in the manager's file.")],
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Have the manager send one notice, and exit 1 unless it is delivered."""
    outcome = Client(broker).operations.cluster.send_test_notice(channel)
    print_outcome(outcome, {"channel": channel, "message": outcome}, json)


def _backfill(client: Client, name: str, first: datetime.date, last: datetime.date, wait: bool, json: bool) -> None:
    backfill = client.operations.dates.backfill(name, first, last)
    for left_out in backfill.left_out:
        tell(f"Left out: {left_out.reason}")
    if json:
        print_json(backfill.started)
    else:
        print("".join(f"{run.id}  {run.date}\n" for run in backfill.started), end="", flush=True)
    if not backfill.started:
        tell(f"Nothing was started: {name} has no date left to run from {first} to {last}.")
    options.warn_of_problems(client)
    if wait:
        ended = [client.wait(run.id) for run in backfill.started]
        for status in ended:
            tell(f"{status.date}: {status.state}")
        raise typer.Exit(0 if all(status.ended_well for status in ended) else 1)


def _say(status: "ScheduleStatus", what: str, json: bool) -> None:
    if json:
        return print_json(status)
    from jobnet_manager.ui.terminal.schedules import outcome_words

    print(outcome_words(status, what))


def _time(text: str, timezone: str) -> datetime.datetime:
    from zoneinfo import ZoneInfo

    try:
        found = datetime.datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"--from takes a time like 2027-03-01 or 2027-03-01T09:00Z, not {quoted(text)}.") from None
    if found.year not in _YEARS:
        raise InputError(f"--from takes a year from {_YEARS[0]} to {_YEARS[-1]}, not {found.year}.")
    return found if found.tzinfo else found.replace(tzinfo=ZoneInfo(timezone))
