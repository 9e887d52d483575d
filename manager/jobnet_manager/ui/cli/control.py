"""Commands that steer a run."""

from typing import Annotated, Literal

import typer

from jobnet.client import Client
from jobnet.command_line import BrokerOption, tell
from jobnet_manager.ui.cli.options import Json, OptionalPath, Paths, Run, UnitPath, Wait, print_outcome
from jobnet_manager.ui.cli.running import wait_and_exit

commands = typer.Typer()


@commands.command()
def kill(run: Run, path: OptionalPath = "", json: Json = False, broker: BrokerOption = None) -> None:
    """Kill a run, or one unit of it.

    Running jobs get TERM, and KILL 10 s later. Jobs that have not started never do.
    """
    _say(run, Client(broker).kill(run, path), json)


@commands.command()
def rerun(
    run: Run,
    paths: Paths = None,
    everything: Annotated[bool, typer.Option("--all", help="Rerun every unit, even those that ended well.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Rerun the lost jobs named, which may still run.")] = False,
    wait: Wait = False,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Run again what failed, was killed or was skipped."""
    client = Client(broker)
    done = client.rerun(run, paths or (), all=everything, force=force)
    if wait:
        tell(done)
        wait_and_exit(client, run, json)
    _say(run, done, json)


@commands.command()
def mark(
    run: Run,
    path: UnitPath,
    state: Annotated[Literal["succeeded", "failed"], typer.Argument(metavar="succeeded|failed")],
    note: Annotated[str, typer.Option(help="What you found. It goes in the history.")],
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Settle an ended or lost job as you found it.

    A rerun then goes on from there.
    """
    _say(run, Client(broker).mark(run, path, state, note), json)


@commands.command()
def hold(run: Run, path: UnitPath, json: Json = False, broker: BrokerOption = None) -> None:
    """Keep a pending unit back."""
    _say(run, Client(broker).hold(run, path), json)


@commands.command()
def release(run: Run, path: UnitPath, json: Json = False, broker: BrokerOption = None) -> None:
    """Let a held unit go."""
    _say(run, Client(broker).release(run, path), json)


def _say(run: str, done: str, json: bool) -> None:
    print_outcome(done, {"id": run, "message": done}, json)
