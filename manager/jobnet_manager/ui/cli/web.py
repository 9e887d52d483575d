"""`jobnet web`."""

import socket
from contextlib import suppress
from pathlib import Path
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
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="Serve HTTPS with this PEM chain.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A file with `oidc`, for single sign-on.")] = None,
    broker: BrokerOption = None,
    inherited_socket: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Serve the web page, the HTTP API and Prometheus metrics.

    They take the tokens of `jobnet token add`. The token in JOBNET_WEB_TOKEN is an admin's, and without it one is made
    and shown at the start. The token in JOBNET_WEB_READ_TOKEN, if there is one, is a viewer's.
    """
    require_every_package()
    from jobnet_manager.ui.web import listening
    from jobnet_manager.ui.web.provider import Provider
    from jobnet_manager.ui.web.tokens import Tokens
    from jobnet_manager.ui.web.visitors import Visitors

    client, tokens = Client.on_broker(broker), Tokens.take_from_environment()
    tls, provider = listening.tls_context(tls_cert, tls_key), Provider.from_file(config) if config else None
    if inherited_socket is None:
        listener = listening.listen(*listening.parse_address(listen))
        print(listening.announcement(listener, tokens, bool(tls)), flush=True)
    else:
        listener = socket.socket(fileno=inherited_socket)
    log_to_stderr("web")
    stop_by_interrupt()
    with suppress(KeyboardInterrupt):
        from jobnet_manager.ui.web.app import serve

        serve(client, Visitors(client, tokens, provider), listener, tls)
