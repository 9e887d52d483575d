"""Commands that look after the cluster as a whole."""

from typing import Annotated

import typer

from jobnet.client import Client
from jobnet.command_line import BrokerOption
from jobnet_manager.ui.cli.options import Json, Runs, duration_ms, print_json, print_outcome

commands = typer.Typer()


@commands.command()
def health(json: Json = False, broker: BrokerOption = None) -> None:
    """Show what needs a person, and exit 1 if anything does.

    It covers managers, the broker's memory and replicas, hosts in trouble, and runs that are set aside.
    """
    report = Client(broker).health()
    if json:
        print_json(report)
    else:
        from jobnet_manager.ui.terminal.health import health_lines
        from jobnet_manager.ui.terminal.screen import show

        show(health_lines(report))
    raise typer.Exit(0 if report.ok else 1)


@commands.command()
def pause(json: Json = False, broker: BrokerOption = None) -> None:
    """Start no job and fire no tick anywhere, until resumed.

    Running jobs and their timeouts go on, and waits' timeouts stand still. For one schedule alone, use
    `jobnet schedule pause`.
    """
    _say(Client(broker).pause(), json)


@commands.command()
def resume(json: Json = False, broker: BrokerOption = None) -> None:
    """Let a paused cluster go on.

    A schedule that runs once a day fires each date that it owes. Others follow their `catch_up`.
    """
    _say(Client(broker).resume(), json)


@commands.command()
def purge(
    runs: Runs = None,
    older_than: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Runs that ended at least this long ago, such as 7d.")
    ] = None,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Delete ended runs now, to make room in the broker.

    A run whose lost job may still be running stays. A purged run's key still starts nothing until the manager's
    --keep has passed.
    """
    if older_than is not None:
        duration_ms("--older-than", older_than, may_be_zero=True)  # So that an error names the option.
    _say(Client(broker).purge(runs or (), older_than=older_than), json)


def _say(done: str, json: bool) -> None:
    print_outcome(done, {"message": done}, json)
