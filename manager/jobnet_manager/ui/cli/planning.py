"""`jobnet plan`."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from jobnet.client import Client
from jobnet.command_line import BrokerOption
from jobnet_manager.ui.cli.html_option import check_page_path, write_page
from jobnet_manager.ui.cli.options import ItemCounts, Json, business_date, print_json

commands = typer.Typer()


@commands.command()
def plan(
    context: typer.Context,
    date: Annotated[
        str | None,
        typer.Option(metavar="YYYY-MM-DD", help="The business date. Default: last night's until noon, then tonight's."),
    ] = None,
    items: ItemCounts = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the plan as a web page.")] = None,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Show a business date across all schedules, and when it will end.

    What is still to come is simulated on the hosts' present limits. A job takes its median time in its recent runs,
    or else its `estimate`, and succeeds.
    """
    from jobnet_manager.tools.planning import plan_date
    from jobnet_manager.tools.simulation.lists import parse_counts
    from jobnet_manager.ui.plan_report.report import report_lines
    from jobnet_manager.ui.terminal.screen import show

    check_page_path(html)
    gc.disable()  # A large night is millions of objects that stay until the command ends.
    context.call_on_close(gc.enable)
    found = plan_date(Client(broker), business_date(date), parse_counts(items or ()))
    if html:  # First, because a reader such as `head` can end this command while it prints.
        from jobnet_manager.ui.plan_report.page import render_page

        write_page(html, render_page(found))
    if json:
        print_json(found)
    else:
        show(report_lines(found))
