"""Commands that show runs and change nothing."""

import sys
from typing import Annotated

import typer

from jobnet.client import Client
from jobnet.command_line import BrokerOption
from jobnet.model.states import State
from jobnet.text import printable
from jobnet_manager.ui.cli import options
from jobnet_manager.ui.cli.options import Json, OptionalPath, Run, UnitPath, print_json

commands = typer.Typer()


@commands.command()
def status(
    run: Run,
    every_job: Annotated[bool, typer.Option("--all", help="List every job, even of a large run.")] = False,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Show a run and its jobs."""
    client = Client(broker)
    found = client.status(run)
    if json:
        print_json(found)
    else:
        from jobnet_manager.ui.terminal.runs import status_lines
        from jobnet_manager.ui.terminal.screen import show

        show(status_lines(found, every_job))
    options.warn_of_problems(client, run)


@commands.command()
def runs(
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Only runs of this jobnet.")] = None,
    states: Annotated[
        list[State] | None, typer.Option("--state", metavar="STATE", help="Only runs in this state. May be repeated.")
    ] = None,
    date: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="Only runs for this business date.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="At most this many. Default: 50, or all with --json.")
    ] = None,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """List runs, newest first."""
    day, most = options.business_date(date), limit or (None if json else 50)
    found = Client(broker).runs(name=name, state=states or None, date=day, limit=most)
    if json:
        return print_json(found)
    from jobnet_manager.ui.terminal.runs import run_lines
    from jobnet_manager.ui.terminal.screen import plain, show

    more = [plain("There may be more: raise --limit.", "dim")] if len(found) == most else []
    show([*run_lines(found), *more] if found else [plain("No runs.")])


@commands.command()
def logs(
    run: Run,
    path: UnitPath,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on as it grows, until the job ends.")] = False,
    attempt: Annotated[int | None, typer.Option(metavar="N", help="Which attempt. Default: the latest.")] = None,
    broker: BrokerOption = None,
) -> None:
    """Print a job's output, byte for byte, from its host.

    With the host away it prints the stored tail, and says so.
    """
    for piece in Client(broker).stream_logs(run, path, attempt=attempt, follow=follow):
        sys.stdout.buffer.write(piece)
        sys.stdout.flush()


@commands.command()
def why(run: Run, path: OptionalPath = "", json: Json = False, broker: BrokerOption = None) -> None:
    """Explain a unit's state, and say what to do about it."""
    explanation = Client(broker).operations.runs.explain(run, path)
    if json:
        return print_json(explanation)
    print("\n".join(map(printable, explanation.lines)))


@commands.command()
def history(run: Run, json: Json = False, broker: BrokerOption = None) -> None:
    """List a run's attempts and the actions taken on it."""
    entries = Client(broker).history(run)
    if json:
        return print_json(entries)
    from jobnet_manager.ui.terminal.runs import history_lines
    from jobnet_manager.ui.terminal.screen import show

    show(history_lines(entries))
