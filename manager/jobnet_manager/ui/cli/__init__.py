"""The `jobnet` command. A command imports its heavy libraries itself, so that the others start quickly."""

from importlib import import_module

from jobnet.command_line import log_to_stderr, new_app, run_app
from jobnet_manager.ui.cli.overview import Overview, global_options

_MODULES = (
    "clusters web tokens credentials checking simulating importing running schedules planning watching control hosts "
    "logging_in upkeep audit"
)
"""Each has a Typer named `commands`. `overview.py` says under which heading the help lists each command."""

app = new_app("Run batch jobs on many hosts: never twice, and never more at once than a host allows.")
app.callback(cls=Overview)(global_options)
for _name in _MODULES.split():
    app.add_typer(import_module(f"{__name__}.{_name}").commands)


def main() -> None:
    log_to_stderr(None)
    run_app(app, "jobnet")
