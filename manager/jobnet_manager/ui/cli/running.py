"""Commands that start a run or follow one to its end."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from jobnet.client import Client, RunStatus
from jobnet.client.waiting import patiently
from jobnet.command_line import BrokerOption, tell, warn
from jobnet.errors import BrokerAway
from jobnet.model.plan import Plan
from jobnet.programs import INTERRUPTED
from jobnet.text import listed
from jobnet_manager.ui.cli import options
from jobnet_manager.ui.cli.options import Cluster, Date, File, Json, Run, Set, Wait, print_json, print_run_id
from jobnet_manager.ui.cli.project_option import TriedProject

commands = typer.Typer()


@commands.command("try")
def try_(
    file: File,
    cluster: Cluster = None,
    project: TriedProject = None,
    output: Annotated[bool, typer.Option("--output", help="Show the last lines of jobs that end well, too.")] = False,
    set_: Set = None,
    date: Date = None,
    json: Json = False,
) -> None:
    """Run a jobnet on a throwaway cluster on this machine.

    Each host is a real agent process, and the commands really run. Nothing of the cluster is left afterwards.
    Without --cluster there is one host, with this machine's name.
    """
    from jobnet_manager.tools.local.throwaway import throwaway_cluster

    plan, day = read_plan(file, set_), options.business_date(date)
    plan.notify = ()  # It sends no notices, so it must not need the channels' secret URLs.
    try:
        with throwaway_cluster(cluster) as (client, url, check):
            run = client.submit_plan(plan, date=day, project=project)
            _tell_how_to_go_on(plan, run, url)
            status = show_to_end(client, run, json, check=check, lasts=False, with_output=output)
    except KeyboardInterrupt:
        tell("Stopped. The cluster and its jobs are gone.")
        raise typer.Exit(INTERRUPTED) from None
    raise typer.Exit(0 if status.ended_well else 1)


def _tell_how_to_go_on(plan: Plan, run: str, url: str) -> None:
    """Other commands do not find a throwaway broker by themselves, so such a run would wait for ever."""
    broker = f"--broker {shlex.quote(url)}"
    if held := [step.name for step in plan.root.walk() if step.hold]:
        tell(f"Held: {listed(held)}. In another terminal: jobnet release {run} PATH {broker}")
    if timed := [step.name for step in plan.root.walk() if step.not_before_minute is not None]:
        tell(f"The `not_before` of {listed(timed)} counts here too. To try it at once, give --date a day that is over.")
    if awaited := [step.wait_jobnet for step in plan.root.walk() if step.wait_jobnet not in ("", plan.name)]:
        tell(f"It waits for a run of {listed(awaited)}. In another terminal: jobnet submit FILE {broker}")


@commands.command()
def submit(
    file: File,
    wait: Wait = False,
    key: Annotated[str | None, typer.Option("--key", metavar="KEY", help="A key used before gives that run.")] = None,
    project: Annotated[
        str | None, typer.Option(metavar="P", help="Default: that of the schedule with this name, or else `default`.")
    ] = None,
    set_: Set = None,
    date: Date = None,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Start a run, and print its id.

    The id alone goes to standard output. With --key, a script can safely submit again after any failure.
    """
    plan, client = read_plan(file, set_), Client(broker)
    run = client.submit_plan(plan, date=options.business_date(date), key=key, project=project)
    print_run_id(run, json, wait)
    with suppress(BrokerAway):  # The run is stored, so this command has not failed.
        for warning in client.operations.submissions.warnings(plan, project):
            warn(warning)
    if wait:
        wait_and_exit(client, run, json, to_stderr=True)
    options.warn_of_problems(client, run)  # A run that is followed is shown with them.


@commands.command()
def wait(run: Run, json: Json = False, broker: BrokerOption = None) -> None:
    """Follow a run to its end, and exit 1 unless it ends well.

    Ctrl-C leaves the run going.
    """
    client = Client(broker)
    if (planned := client.planned(run)) and planned.state == "bypassed":
        return options.print_outcome(planned.lines[0], planned, json)
    found = client.summary(run)  # An absent broker is an error now. Once the run is being followed, it is waited for.
    wait_and_exit(client, found.id, json)


def read_plan(file: File, assignments: list[str] | None) -> Plan:
    from jobnet.files.compiler import load_jobnet

    jobnet = load_jobnet(file, options.variables(assignments))
    for warning in jobnet.warnings:
        warn(warning)
    return jobnet.plan


def wait_and_exit(client: Client, run: str, json: bool, to_stderr: bool = False) -> NoReturn:
    try:
        status = show_to_end(client, run, json, to_stderr)
    except KeyboardInterrupt:
        tell(f"Run {run} goes on. Follow it with `jobnet wait {run}`, or stop it with `jobnet kill {run}`.")
        raise typer.Exit(INTERRUPTED) from None
    raise typer.Exit(0 if status.ended_well else 1)


def show_to_end(
    client: Client,
    run: str,
    json: bool,
    to_stderr: bool = False,
    check: Callable[[], None] = lambda: None,
    lasts: bool = True,
    with_output: bool = False,
) -> RunStatus:
    """Follow a run, and then show how it ended. `lasts` says whether the run can be asked about afterwards."""
    from jobnet_manager.ui.terminal.ending import ending_lines, output_lines
    from jobnet_manager.ui.terminal.follow import follow
    from jobnet_manager.ui.terminal.screen import new_console, show

    console = new_console(stderr=json or to_stderr)
    status = follow(client, run, console, check)
    if with_output:
        show(output_lines(client, status), console)
    show(patiently(lambda: list(ending_lines(client, status, with_advice=lasts))), console)
    if json:
        print_json(status)
    return status
