"""Commands that show runs and change nothing."""

import sys
from typing import Annotated

import typer

from jobnet.client import Client
from jobnet.command_line import BrokerOption, tell
from jobnet.text import printable
from jobnet_manager.ui.cli import options
from jobnet_manager.ui.cli.options import Json, OnlyHost, OnlyName, OnlyStates, OptionalPath, Run, UnitPath, print_json

commands = typer.Typer()


@commands.command()
def status(
    run: Run,
    every_job: Annotated[bool, typer.Option("--all", help="List every job, even of a large run.")] = False,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Show a run and its jobs, or what is planned for a date."""
    client = Client(broker)
    if planned := client.planned(run):
        return print_json(planned) if json else print("\n".join(map(printable, planned.lines)))
    found = client.status(run)
    if json:
        print_json(found)
    else:
        from jobnet_manager.ui.terminal.runs import status_lines
        from jobnet_manager.ui.terminal.screen import show

        show(status_lines(found, every_job))
    options.warn_of_problems(client, found.id)


@commands.command()
def runs(
    name: OnlyName = None,
    states: OnlyStates = None,
    date: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="Only runs for this business date.")] = None,
    wrong: Annotated[
        bool, typer.Option("--wrong", help="Only runs with anything failed, killed, lost or late, live ones too.")
    ] = False,
    since: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Only runs that are live, or ended within this time, as 18h.")
    ] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only runs of this project.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="At most this many. Default: 50, or all with --json.")
    ] = None,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """List runs, newest first."""
    day, most = options.business_date(date), limit or (None if json else 50)
    if since is not None:
        options.duration_ms("--since", since, may_be_zero=True)  # So that an error names the option.
    client = Client(broker)
    found = client.runs(
        name=name, state=states or None, date=day, wrong=wrong, since=since, project=project, limit=most
    )
    if json:
        return print_json(found)
    from jobnet_manager.ui.terminal.runs import run_lines
    from jobnet_manager.ui.terminal.screen import plain, show

    more = [plain("There may be more: raise --limit.", "dim")] if len(found) == most else []
    show([*run_lines(found, client.operations.runs.held(found)), *more] if found else [plain("No runs.")])


@commands.command()
def jobs(
    host: OnlyHost = None,
    states: OnlyStates = None,
    name: OnlyName = None,
    path: Annotated[str, typer.Option("--path", metavar="PATH", help="Only this job, or those in this unit.")] = "",
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="At most this many.")] = 100,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """List jobs across runs, live ones first.

    With --name and --path, it is one job's record over time.
    """
    found = Client(broker).jobs(host=host, state=states or None, name=name, path=path, limit=limit)
    if json:
        print_json(found)
    else:
        from jobnet_manager.ui.terminal.runs import job_lines
        from jobnet_manager.ui.terminal.screen import plain, show

        show(job_lines(found) if found else [plain("No jobs.")])
    if len(found) == limit:
        tell("There may be more: raise --limit.")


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
