"""What `jobnet --help` and `jobnet --version` say."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

_SECTIONS = {
    "Try things out, with no cluster": ["demo", "try", "check", "simulate", "import", "schema"],
    "Start runs": ["submit", "deploy", "schedule"],
    "Watch runs": ["plan", "runs", "jobs", "status", "wait", "logs", "why", "history"],
    "Steer runs": ["kill", "rerun", "mark", "hold", "skip", "release", "priority"],
    "Watch and steer hosts": ["hosts", "limit", "drain", "undrain", "retire"],
    "Look after the cluster": ["health", "pause", "resume", "purge", "audit"],
    "Use a cluster through its server": ["login", "logout", "whoami"],
}
_THE_REST = "Set up a cluster"


class Overview(TyperGroup):
    """Lists the commands by what they are for."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        rest = [name for name in self.commands if not any(name in names for names in _SECTIONS.values())]
        for title, names in (_SECTIONS | {_THE_REST: rest}).items():
            shown = [name for name in names if name in self.commands and not self.commands[name].hidden]
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), self.commands[name].get_short_help_str(99)) for name in shown])
        formatter.write_paragraph()
        formatter.write_text("New here? Run `jobnet demo`. For a command's options: `jobnet COMMAND --help`.")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"jobnet {version('jobnet')}")
        raise typer.Exit


def global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass
