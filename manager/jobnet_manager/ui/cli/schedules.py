"""Commands for schedules and notices."""

import datetime
import time
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from jobnet.client import Client
from jobnet.command_line import BrokerOption, warn
from jobnet.errors import BrokerAway, InputError
from jobnet.text import printable, quoted
from jobnet_manager.ui.cli import options
from jobnet_manager.ui.cli.options import Date, File, Json, Set, Wait, print_json, print_outcome, print_run_id
from jobnet_manager.ui.cli.running import wait_and_exit

if TYPE_CHECKING:
    from jobnet.client.schedule_status import ScheduleStatus

commands = typer.Typer()
schedule = typer.Typer(help="Start jobnets by the clock and the calendar.", no_args_is_help=True)
notify = typer.Typer(help="Try out the channels that notices go to.", no_args_is_help=True)
commands.add_typer(schedule, name="schedule")
commands.add_typer(notify, name="notify")

Name = Annotated[str, typer.Argument(metavar="NAME", help="A schedule, which has its jobnet's name.")]
_YEARS = range(1971, 2200)


@schedule.command()
def add(file: File, set_: Set = None, json: Json = False, broker: BrokerOption = None) -> None:
    """Store a copy of a jobnet, to start as its `schedule` says.

    It replaces any schedule of that name. Live runs keep the copy that they started with.
    """
    from jobnet.client.schedules import Schedules

    client = Client(broker)
    added = Schedules(client).add(file, variables=options.variables(set_))
    _say(added, "is stored, and stays paused" if added.paused else "is stored", json)
    with suppress(BrokerAway):  # The schedule is stored, so this command has not failed.
        if not client.manager():
            warn("No manager is up. Nothing fires until one is.")


@schedule.command("list")
def list_(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Show more of this one alone.")] = None,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Show each schedule's next run, last run and misses."""
    schedules = Client(broker).operations.schedules
    found = schedules.all(misses=10 if json else 1) if name is None else [schedules.get(name)]
    if json:
        return print_json(found)
    from jobnet_manager.ui.terminal.schedules import detail_lines, schedule_lines
    from jobnet_manager.ui.terminal.screen import show

    show(schedule_lines(found) if name is None else detail_lines(found[0]))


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
    from jobnet.client.schedules import load_scheduled

    _, rule = load_scheduled(file)
    after = int(time.time() if from_ is None else _time(from_, rule.timezone).timestamp()) * 1000
    found = list(islice(next_runs(rule, after), count))
    if json:
        return print_json([run.at for run in found])
    from jobnet_manager.ui.terminal.schedules import next_lines
    from jobnet_manager.ui.terminal.screen import show

    show(next_lines(found, rule.timezone))


@schedule.command()
def run(name: Name, date: Date = None, wait: Wait = False, json: Json = False, broker: BrokerOption = None) -> None:
    """Start an extra run now, and print its id."""
    client = Client(broker)
    started = client.operations.schedules.run(name, date=options.business_date(date))
    print_run_id(started, json, wait)
    if wait:
        wait_and_exit(client, started, json, to_stderr=True)
    options.warn_of_problems(client, started)


@schedule.command()
def pause(name: Name, json: Json = False, broker: BrokerOption = None) -> None:
    """Start no runs until it is resumed.

    The ticks in between are recorded as missed, and are not caught up. Live runs go on.
    """
    _say(Client(broker).operations.schedules.pause(name), "is paused", json)


@schedule.command()
def resume(name: Name, json: Json = False, broker: BrokerOption = None) -> None:
    """Start runs again, from the next tick."""
    _say(Client(broker).operations.schedules.resume(name), "is active", json)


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


def _say(status: "ScheduleStatus", what: str, json: bool) -> None:
    if json:
        return print_json(status)
    from jobnet_manager.ui.terminal.schedules import zoned

    words = f"{status.name} {what}."
    if status.next_runs and not status.paused:
        words += f" Its next run is at {zoned(status.next_runs[0].at, status.timezone)}."
    print(printable(words))


def _time(text: str, timezone: str) -> datetime.datetime:
    from zoneinfo import ZoneInfo

    try:
        found = datetime.datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"--from takes a time like 2027-03-01 or 2027-03-01T09:00Z, not {quoted(text)}.") from None
    if found.year not in _YEARS:
        raise InputError(f"--from takes a year from {_YEARS[0]} to {_YEARS[-1]}, not {found.year}.")
    return found if found.tzinfo else found.replace(tzinfo=ZoneInfo(timezone))
