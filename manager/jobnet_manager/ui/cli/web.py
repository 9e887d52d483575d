"""`jobnet web`."""

import socket
from contextlib import suppress
from typing import Annotated

import typer

from jobnet.client import Client
from jobnet.command_line import BrokerOption, log_to_stderr, require_every_package, stop_by_interrupt

commands = typer.Typer()
DEFAULT_ADDRESS = "127.0.0.1:8080"
Listen = Annotated[str, typer.Option(metavar="HOST:PORT", help="Where the web page listens. Port 0 takes a free one.")]


@commands.command()
def web(
    listen: Listen = DEFAULT_ADDRESS,
    broker: BrokerOption = None,
    inherited_socket: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Serve the web page, the HTTP API and Prometheus metrics.

    They need the token in JOBNET_WEB_TOKEN, or else one that is made and shown at the start. The token in
    JOBNET_WEB_READ_TOKEN, if there is one, can only read.
    """
    require_every_package()
    from jobnet_manager.ui.web import listening
    from jobnet_manager.ui.web.tokens import Tokens

    client, tokens = Client(broker), Tokens.take_from_environment()
    if inherited_socket is None:
        listener = listening.listen(*listening.parse_address(listen))
        print(listening.announcement(listener, tokens), flush=True)
    else:
        listener = socket.socket(fileno=inherited_socket)
    log_to_stderr("web")
    stop_by_interrupt()
    with suppress(KeyboardInterrupt):
        from jobnet_manager.ui.web.app import serve

        serve(client, tokens, listener)
