"""The command that lists the audit trail."""

from typing import Annotated

import typer

from jobnet.client import Client
from jobnet.command_line import BrokerOption
from jobnet_manager.ui.cli.options import Json, duration_ms, print_json

commands = typer.Typer()


@commands.command()
def audit(
    since: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Only what happened within this time, such as 7d.")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Only what this caller did.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="At most this many. Default: all with --since or --json, and else 100."),
    ] = None,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """List who changed what, and who was refused, newest first.

    A name is marked as unverified if its caller used the broker's password, and so could choose it.
    """
    if since is not None:
        duration_ms("--since", since, may_be_zero=True)  # So that an error names the option.
    most = limit or (None if json or since else 100)
    entries = Client(broker).audit(since=since, by=by, limit=most)
    if json:
        return print_json(entries)
    from jobnet_manager.ui.terminal.audit import audit_lines
    from jobnet_manager.ui.terminal.screen import plain, show

    more = [plain("There may be more: give --since, or raise --limit.", "dim")] if len(entries) == most else []
    show([*audit_lines(entries), *more] if entries else [plain("No entry matches." if since or by else "No entries.")])
