"""The `jobnet` command. A command imports its heavy libraries itself, so that the others start quickly."""

from jobnet.command_line import log_to_stderr, new_app, run_app
from jobnet_manager.ui.cli import (
    checking,
    clusters,
    control,
    credentials,
    hosts,
    importing,
    running,
    schedules,
    simulating,
    watching,
    web,
)
from jobnet_manager.ui.cli.overview import Overview, global_options

app = new_app("Run batch jobs on many hosts: never twice, and never more at once than a host allows.")
app.callback(cls=Overview)(global_options)
for _module in (
    clusters,
    web,
    credentials,
    checking,
    simulating,
    importing,
    running,
    schedules,
    watching,
    control,
    hosts,
):
    app.add_typer(_module.commands)


def main() -> None:
    log_to_stderr(None)
    run_app(app, "jobnet")
