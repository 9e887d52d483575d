"""Which server a client uses, if any, and the private file in which `jobnet login` keeps one."""

import os
import re
import shlex
import tempfile
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from jobnet.errors import InputError
from jobnet.text import printable

SERVER_VARIABLE, TOKEN_VARIABLE, CA_VARIABLE = "JOBNET_SERVER", "JOBNET_TOKEN", "JOBNET_CA_FILE"
_BROKER_VARIABLES = ("JOBNET_BROKER", "JOBNET_BROKER_FILE")
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class ServerLogin:
    """A server, and what it takes to use it."""

    server: str
    token: str = field(repr=False)
    ca_file: str | None = None
    """The certificates to trust in place of this machine's."""

    @classmethod
    def checked(cls, server: str, token: str, ca_file: str | os.PathLike[str] | None) -> "ServerLogin":
        if not re.fullmatch("[ -~]{1,4096}", token := token.strip()):
            raise InputError("That is not a token: one is a single line of ASCII, as `jobnet token add` prints it.")
        return cls(server_url(server), token, str(Path(ca_file).absolute()) if ca_file else None)

    @property
    def is_local(self) -> bool:
        return _is_loopback(urlsplit(self.server).hostname or "")


def find_login(
    broker: str | None = None,
    server: str | None = None,
    token: str | None = None,
    ca_file: str | os.PathLike[str] | None = None,
) -> ServerLogin | None:
    """The server to use, or None for a broker. What is passed wins over the environment, and that over the file."""
    if broker and (server or token):
        raise InputError("Give a broker, or a server and its token, but not both.")
    if broker or (not server and not token and named_broker()):
        return None
    server = server or os.environ.get(SERVER_VARIABLE)
    if token and not server and not _usable_login():
        raise InputError(f"A token needs its server. Pass `server`, or set {SERVER_VARIABLE}.")
    token, ca_file = token or os.environ.get(TOKEN_VARIABLE), ca_file or os.environ.get(CA_VARIABLE)
    if server and token:
        return ServerLogin.checked(server, token, ca_file)
    url, saved = server and server_url(server), _usable_login()
    if url and not (saved and saved.server == url):  # A saved token goes to its own server alone.
        raise InputError(f"There is no token for {url}. Set {TOKEN_VARIABLE}, or run `jobnet login {url}`.")
    return saved and ServerLogin.checked(saved.server, token or saved.token, ca_file or saved.ca_file)


def named_broker() -> str | None:
    """The variable that names a broker, if one does."""
    return next(filter(os.environ.get, _BROKER_VARIABLES), None)


def server_url(text: str) -> str:
    """The URL in one spelling. No error shows a broken one, which may hold a token."""
    try:
        parts = urlsplit(text := text.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        if not host or parts.scheme not in _DEFAULT_PORTS or re.search(r"[\s@?#]", text) or printable(text) != text:
            raise ValueError
    except ValueError:
        raise InputError(
            "The server's URL is not valid. Write it like https://jobnet.example.com:8443, with no login or query."
        ) from None
    if parts.scheme == "http" and not _is_loopback(host):
        raise InputError(
            f"A token goes over plain HTTP only to this machine, and not to {host}. "
            "Begin the URL with https://, and give `jobnet web` its --tls-cert and --tls-key."
        )
    host = f"[{host}]" if ":" in host else host
    place = host if port in (None, _DEFAULT_PORTS[parts.scheme]) else f"{host}:{port}"
    return f"{parts.scheme}://{place}{parts.path.rstrip('/')}"


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def login_file() -> Path:
    import platformdirs

    return platformdirs.user_config_path("jobnet") / "login.json"


def _usable_login() -> ServerLogin | None:
    """A job gets none: that of whoever shares its account may be for another cluster, and is not the job's to use."""
    if os.environ.get("JOBNET_RUN"):
        return None
    path = login_file()
    shown, anew = printable(str(path)), "Run `jobnet login URL` again, or `jobnet logout`."
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_mode & 0o077:
                raise InputError(f"{shown} holds a token, and is open to others. Run: chmod 600 {shlex.quote(shown)}")
            return msgspec.json.decode(file.read(), type=ServerLogin)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        if not os.path.lexists(path):  # As under `su`, when the home folder is another user's.
            return None
        raise InputError(f"Cannot read {shown}: {error.strerror}. {anew}") from None
    except (msgspec.DecodeError, UnicodeError):
        raise InputError(f"{shown} is damaged. {anew}") from None


def save_login(login: ServerLogin) -> None:
    """The file is private from its first byte, and takes the place of the old one whole."""
    (path := login_file()).parent.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as private:
        (new := Path(private, path.name)).touch(0o600)
        new.write_bytes(msgspec.json.encode(login))
        new.replace(path)


def forget_login() -> bool:
    """Whether there was one."""
    try:
        login_file().unlink()
    except FileNotFoundError:
        return False
    return True
