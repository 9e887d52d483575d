"""`jobnet deploy` and `jobnet schedule add`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from jobnet.client import Client
from jobnet.command_line import BrokerOption, warn
from jobnet_manager.ui.assignments import variables_with_file
from jobnet_manager.ui.cli.options import File, Json, Set, print_json

if TYPE_CHECKING:
    from jobnet.client.deploy_status import DeployReport

Project = Annotated[str | None, typer.Option("--project", metavar="P", help="Default: the folder's name.")]
Vars = Annotated[Path | None, typer.Option("--vars", metavar="FILE", help="NAME=value lines. --set wins over them.")]
Unset = Annotated[list[str] | None, typer.Option("--unset", metavar="NAME", help="Drop a variable's stored value.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]


def deploy(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of jobnets.")],
    project: Project = None,
    set_: Set = None,
    vars_: Vars = None,
    unset: Unset = None,
    prune: Annotated[bool, typer.Option("--prune", help="Remove the --project's other schedules.")] = False,
    dry_run: DryRun = False,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Check every jobnet under a folder, and store all of them or none.

    Each change makes a new version. Live runs keep the version that they started with.
    """
    from jobnet.client.deploying import Options, deploy_folder
    from jobnet_manager.ui.terminal.deploys import report_lines
    from jobnet_manager.ui.terminal.screen import show

    asked = Options(project, variables_with_file(set_, vars_), tuple(unset or ()), dry_run)
    report = deploy_folder(Client(broker).operations, folder, asked, prune)
    if json:
        print_json(report)
    else:
        show(report_lines(report))
    _warn(report)


def add(
    file: File,
    project: Project = None,
    set_: Set = None,
    vars_: Vars = None,
    unset: Unset = None,
    dry_run: DryRun = False,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Deploy one jobnet, to start as its `schedule` says, or else on demand.

    It replaces its project's schedule of that name. Live runs keep the version that they started with.
    """
    from jobnet.client.deploying import Options, deploy_file
    from jobnet_manager.ui.terminal.deploys import change_lines, report_lines
    from jobnet_manager.ui.terminal.schedules import outcome_words
    from jobnet_manager.ui.terminal.screen import plain, show

    operations = Client(broker).operations
    asked = Options(project, variables_with_file(set_, vars_), tuple(unset or ()), dry_run)
    report = deploy_file(operations, file, asked)
    status = None if dry_run else operations.schedules.get(report.only_name())
    if json:
        print_json(msgspec.to_builtins(report) | msgspec.to_builtins(status or {}))
    elif status:
        what = "is stored, and stays paused" if status.paused else "is stored"
        show([*change_lines(report), plain(outcome_words(status, what))])
    else:
        show(report_lines(report))
    _warn(report)


def _warn(report: "DeployReport") -> None:
    for warning in report.warnings:
        warn(warning)
