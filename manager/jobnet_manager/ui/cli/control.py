"""Commands that steer a run."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from jobnet.client import Client
from jobnet.client.changes import read_changes
from jobnet.client.status import Done
from jobnet.command_line import BrokerOption, tell
from jobnet.errors import InputError
from jobnet.text import quoted
from jobnet_manager.ui.cli.options import Json, OptionalPath, Paths, Run, Set, UnitPath, Wait, print_outcome, variables
from jobnet_manager.ui.cli.running import wait_and_exit

commands = typer.Typer()
_MARKS: dict[str, Literal["succeeded", "failed"]] = {"succeeded": "succeeded", "failed": "failed"}


@commands.command()
def kill(
    run: Run,
    path: OptionalPath = "",
    every_run: Annotated[bool, typer.Option("--all", help="Kill every live run of this name.")] = False,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Kill a run, or one unit of it.

    Running jobs get TERM, and KILL 10 s later. Jobs that have not started never do.
    """
    if every_run and path:
        raise InputError("--all kills whole runs. Leave out the path, or name one run.")
    orders = Client(broker).operations.orders
    _say(orders.kill_all(run) if every_run else orders.kill(run, path), json)


@commands.command()
def rerun(
    run: Run,
    paths: Paths = None,
    everything: Annotated[bool, typer.Option("--all", help="Rerun every unit, even those that ended well.")] = False,
    failed: Annotated[bool, typer.Option("--failed", help="Rerun only what went wrong in the units named.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Rerun the lost jobs named, which may still run.")] = False,
    latest: Annotated[bool, typer.Option("--latest", help="Use the schedule's newest version and its values.")] = False,
    file: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Use this file, with the values that the run was given."),
    ] = None,
    set_: Set = None,
    wait: Wait = False,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Run again what failed, was killed or was skipped.

    The run keeps its own definition, unless --latest, --from or --set corrects it. A corrected one must have the same
    units in the same order.
    """
    changes, client = read_changes(latest, file, variables(set_)), Client(broker)
    done = client.operations.orders.rerun(run, tuple(paths or ()), everything, force, changes, failed)
    if wait and done.id:
        tell(done.message)
        wait_and_exit(client, done.id, json)
    _say(done, json)


@commands.command()
def mark(
    run: Run,
    path: UnitPath,
    note: Annotated[str, typer.Option(help="What you found. It goes in the history.")],
    state: Annotated[Literal["succeeded", "failed"] | None, typer.Argument(metavar="succeeded|failed")] = None,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Settle an ended or lost job as you found it.

    A rerun then goes on from there. With no PATH, it closes a run that a restore left without its definition.
    """
    if state is None:
        if path not in _MARKS:
            raise InputError(f"Say what {quoted(path)} is to be marked: `succeeded` or `failed`.")
        path, state = "", _MARKS[path]
    _say(Client(broker).operations.orders.mark(run, path, state, note), json)


@commands.command()
def hold(run: Run, path: OptionalPath = "", json: Json = False, broker: BrokerOption = None) -> None:
    """Keep a pending unit or run back.

    Given a NAME@DATE that has not started, the hold applies when it does.
    """
    _say(Client(broker).operations.orders.hold(run, path), json)


@commands.command()
def skip(
    run: Run,
    path: OptionalPath = "",
    note: Annotated[str, typer.Option(metavar="TEXT", help="Why. It goes in the history.")] = "",
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Go on without a unit or run that has not started.

    It is bypassed when its turn comes, and what follows it goes on. Given a NAME@DATE that has not started, the skip
    applies when it does, or at once if the date is past.
    """
    _say(Client(broker).operations.orders.skip(run, path, note), json)


@commands.command()
def release(run: Run, path: OptionalPath = "", json: Json = False, broker: BrokerOption = None) -> None:
    """Let a held unit or run go, or take back a skip."""
    _say(Client(broker).operations.orders.release(run, path), json)


@commands.command()
def priority(
    run: Run,
    to: Annotated[int, typer.Option(metavar="N", help="From -100 to 100. A job has 0 unless its file says otherwise.")],
    path: OptionalPath = "",
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Move jobs that have not started up or down their line.

    Of the jobs that wait for a slot, a group or a resource, the highest priority goes first, and then the oldest.
    """
    _say(Client(broker).operations.orders.priority(run, path, to), json)


def _say(done: Done, json: bool) -> None:
    print_outcome(done.message, done, json)
