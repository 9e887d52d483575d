"""The socket that the page is served on, its TLS, and the words that tell people where it is."""

import re
import socket
import ssl
from ipaddress import ip_address
from pathlib import Path

from jobnet.errors import InputError
from jobnet.files.document import read_bytes
from jobnet.text import quoted
from jobnet_manager.ui.web.tokens import FULL_VARIABLE, Tokens

_SHORTEST_SAFE_TOKEN = 16


def parse_address(text: str) -> tuple[str, int]:
    """The host and port in `--listen`. With no host, loopback."""
    found = re.fullmatch(r"(?:(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):)?([0-9]{1,5})", text, re.ASCII)
    if not found or int(found[3]) > 65_535:
        raise InputError(f"--listen takes HOST:PORT, like 127.0.0.1:8080 or [::1]:8080, not {quoted(text)}.")
    return found[1] or found[2] or "127.0.0.1", int(found[3])


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(f"Cannot listen on port {port} of {host}: {cause}. Pass another --listen.") from None
    # Connections inherit this. Without it, a body waits some 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def tls_context(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if not certificate and not key:
        return None
    if not (certificate and key):
        raise InputError("--tls-cert and --tls-key go together. If one file holds both, name it in each.")
    for file in (certificate, key):
        read_bytes(file)  # OpenSSL would not say which file it cannot read.

    def refuse_passphrase() -> str:
        raise InputError(f"{key} has a passphrase. Write a copy without one: `openssl pkey -in {key} -out NEW`.")

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, refuse_passphrase)
    except ssl.SSLError:
        raise InputError(f"{certificate} and {key} must be a certificate and its own private key, as PEM.") from None
    return context


def announcement(listener: socket.socket, tokens: Tokens, is_tls: bool = False) -> str:
    """Where the page is and how to sign in. A token that someone chose is never shown."""
    host, port = listener.getsockname()[:2]
    address = ip_address(host)
    shown = "127.0.0.1" if host == "0.0.0.0" else f"[{host}]" if address.version == 6 else host
    lines = [
        f"The web page is at {'https' if is_tls else 'http'}://{shown}:{port}",
        f"Sign in with the token {tokens.full if tokens.is_generated else f'in {FULL_VARIABLE}.'}",
    ]
    if not address.is_loopback and not is_tls:
        lines.append(f"It listens on {host} in plain HTTP. Use TLS before a token crosses a network.")
    if len(tokens.full) < _SHORTEST_SAFE_TOKEN:
        lines.append("That token is short enough to guess, and can run commands on every host. Use a longer one.")
    return "\n".join(lines)
