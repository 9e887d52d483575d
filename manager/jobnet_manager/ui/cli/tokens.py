"""`jobnet token`."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer

from jobnet.client import Client
from jobnet.command_line import BrokerOption, tell, warn
from jobnet.errors import JobnetError
from jobnet.model.access import Role
from jobnet.text import quoted
from jobnet_manager.ui.cli.options import Json, duration_ms, print_json, print_outcome

commands = typer.Typer()
token = typer.Typer(help="Give people and programs their own tokens for the server.", no_args_is_help=True)
commands.add_typer(token, name="token")


def _names(context: typer.Context, incomplete: str) -> Iterator[str]:
    with suppress(JobnetError):
        tokens = Client(context.params.get("broker")).operations.tokens.all()
        yield from (own.name for own in tokens if own.name.startswith(incomplete))


@token.command()
def add(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Who will hold it. Histories record this name.")],
    role: Annotated[Role, typer.Option("--role", metavar="ROLE", help="viewer, operator, deployer or admin.")],
    projects: Annotated[
        list[str] | None, typer.Option("--project", metavar="PROJECT", help="Only this project. May be repeated.")
    ] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How long it lasts, such as 90d. Default: until removed.")
    ] = None,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Make a token and print it, once.

    A viewer sees runs, schedules and output. An operator also starts schedules and steers runs. A deployer also
    deploys and submits, and so chooses commands. An admin may do everything.
    """
    operations = Client(broker).operations
    life_ms = None if expires is None else duration_ms("--expires", expires)
    settings = operations.outlook.settings()[1] if projects and role.includes(Role.DEPLOYER) else None
    text = operations.tokens.add(name, role, projects or None, life_ms)
    tell(f"Added the token {name}. It cannot be shown again.")
    for project in projects or ():
        if settings and project not in settings.projects:
            warn(f"It cannot deploy or submit in {quoted(project)} until that is in `projects` in the manager's file.")
    print_outcome(text, {"name": name, "token": text}, json)


@token.command("list")
def list_tokens(json: Json = False, broker: BrokerOption = None) -> None:
    """List the tokens, with their roles, projects and expiry."""
    tokens = Client(broker).operations.tokens.all()
    if json:
        return print_json(tokens)
    from jobnet_manager.ui.terminal.screen import show
    from jobnet_manager.ui.terminal.tokens import token_lines

    show(token_lines(tokens))


@token.command()
def remove(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A token's name.", autocompletion=_names)],
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Remove a token, which also ends its sessions at once."""
    Client(broker).operations.tokens.remove(name)
    done = f"Removed the token {name}."
    print_outcome(done, {"message": done}, json)
