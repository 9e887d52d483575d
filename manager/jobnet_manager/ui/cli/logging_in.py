"""Commands that choose a server for the other commands, and say whom it takes you for."""

import getpass
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from jobnet.client import Client
from jobnet.client.remote import logins
from jobnet.client.remote.logins import CA_VARIABLE, SERVER_VARIABLE, TOKEN_VARIABLE, ServerLogin
from jobnet.command_line import BrokerOption, warn
from jobnet.errors import InputError
from jobnet.text import listed
from jobnet_manager.ui.cli.options import Json, print_outcome

commands = typer.Typer()
_LONGEST_LINE = 8192


@commands.command()
def login(
    url: Annotated[str, typer.Argument(metavar="URL", help="Where `jobnet web` is, as https://HOST:PORT.")],
    ca_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"The authority that signed its certificate. Default: ${CA_VARIABLE}."),
    ] = None,
    json: Json = False,
) -> None:
    """Use a server for all commands, with a token in place of the broker.

    It takes the token from JOBNET_TOKEN or standard input, or else asks for it. If the server accepts the token,
    both are kept in a file that only you can read.
    """
    url = logins.server_url(url)
    new = ServerLogin.checked(url, _read_token(url), ca_file or os.environ.get(CA_VARIABLE))
    words, facts = _who(Client(server=new.server, token=new.token, ca_file=new.ca_file))
    logins.save_login(new)
    print_outcome(words, facts, json)
    if winner := logins.named_broker() or (os.environ.get(SERVER_VARIABLE, url).rstrip("/") != url and SERVER_VARIABLE):
        warn(f"{winner} is set, and wins over this login. Unset it.")


@commands.command()
def logout(json: Json = False) -> None:
    """Forget the server and the token that `jobnet login` kept.

    The token itself stays valid until it expires, or until `jobnet token remove`.
    """
    done = "Logged out." if logins.forget_login() else "You were not logged in."
    print_outcome(done, {"message": done}, json)
    if os.environ.get(SERVER_VARIABLE) and os.environ.get(TOKEN_VARIABLE):
        warn(f"{SERVER_VARIABLE} and {TOKEN_VARIABLE} are set, so commands still use that server.")


@commands.command()
def whoami(json: Json = False, broker: BrokerOption = None) -> None:
    """Show which server or broker commands use, and as whom."""
    print_outcome(*_who(Client(broker)), json)


def _read_token(url: str) -> str:
    """Never from an argument, which other users of the machine could see."""
    if token := os.environ.get(TOKEN_VARIABLE):
        return token
    try:
        is_typed = sys.stdin.isatty()
        token = getpass.getpass(f"Token for {url}: ") if is_typed else sys.stdin.buffer.readline(_LONGEST_LINE).decode()
    except (EOFError, UnicodeError):
        token = ""
    if not (token := token.removeprefix("\ufeff").strip()):
        raise InputError(f"No token was given. Type it when asked, pipe it in, or set {TOKEN_VARIABLE}.")
    return token


def _who(client: Client) -> tuple[str, dict[str, object]]:
    caller, way = client.operations.caller, "server" if client.server else "broker"
    limits = "" if caller.projects is None else f" in {listed(caller.projects, 10)}"
    facts = {"name": caller.name, "role": caller.role, "projects": caller.projects, "server": None, "broker": None}
    words = f"You use the {way} at {client.address} as {caller.name}, with the role {caller.role}{limits}."
    return words, {**facts, way: client.address}
