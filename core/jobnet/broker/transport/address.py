"""Which broker to use, and its URL taken apart."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, urlencode, urlsplit

from redis.connection import parse_url

from jobnet.errors import InputError
from jobnet.text import printable

BROKER_FOLDER = "broker"
SOCKET_NAME = "redis.sock"
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_TLS_OPTIONS = (*_TLS_FILES, "ssl_password", "ssl_ca_path", "ssl_cert_reqs", "ssl_check_hostname")
_OPTIONS = {"db", "username", "password", *_TLS_OPTIONS}


def default_data_dir() -> Path:
    """Where `jobnet up` keeps its cluster."""
    import platformdirs

    return platformdirs.user_data_path("jobnet")


def socket_url(folder: Path) -> str:
    return f"unix://{quote(str(folder.absolute() / SOCKET_NAME))}"


def find_url(given: str | None = None) -> str:
    if url := given or os.environ.get("JOBNET_BROKER"):
        return url.strip()
    if not (file := os.environ.get("JOBNET_BROKER_FILE")):
        if os.environ.get("JOBNET_RUN"):  # The broker of `jobnet up` may be another cluster's than this job's.
            raise InputError(
                "Inside a job there is no default broker. Pass --broker, or set JOBNET_BROKER_FILE in the command."
            )
        return socket_url(default_data_dir() / BROKER_FOLDER)
    try:
        return Path(file).read_text("utf-8-sig", "replace").strip()
    except OSError as error:
        # Not the name: someone who mixes up the two variables has put a password there.
        raise InputError(f"Cannot read the file that JOBNET_BROKER_FILE names: {error.strerror}.") from None


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    options: dict[str, Any] = field(repr=False)
    """For redis-py. What else a URL could set, such as the protocol, stays under our control."""

    @classmethod
    def parse(cls, url: str) -> "Address":
        """No error shows the URL, because a password in a broken one cannot be told from the rest."""
        try:
            parts = urlsplit(url)
            if printable(url) != url or not _is_well_formed(parts):
                raise ValueError
            options = parse_url(_join(parts, parts.netloc, _OPTIONS))  # type: ignore[no-untyped-call]
        except ValueError:
            raise InputError(
                "The broker's URL is not valid. Write redis://:PASSWORD@HOST:6379, rediss://… or unix:///PATH, "
                "with any / ? # or @ in the password percent-encoded."
            ) from None
        _check_tls(parts)
        return cls(url, options)

    def url_for(self, user: str, password: str) -> str:
        """This broker's URL for another login, with no secret of the present one."""
        parts = urlsplit(self.url)
        netloc = f"{quote(user, safe='')}:{quote(password, safe='')}@{parts.netloc.rpartition('@')[2]}"
        return _join(parts, netloc, _OPTIONS - {"username", "password", "ssl_password"})

    @property
    def is_tcp(self) -> bool:
        return "path" not in self.options

    @property
    def database(self) -> int:
        return int(self.options.get("db", 0))

    def __str__(self) -> str:
        """Without the password."""
        options = self.options
        return printable(options.get("path") or f"{options['host']}:{options.get('port', 6379)}")


def _is_well_formed(parts: SplitResult) -> bool:
    """An @ further on means that a / ? or # cut the password short, and the rest of it would be shown."""
    if parts.netloc and "@" in parts.path + parts.query + parts.fragment:
        return False
    if parts.scheme == "unix":
        return parts.path.startswith("/") and not parts.netloc.rpartition("@")[2]
    return bool(parts.hostname and parts.hostname.encode("idna") and re.fullmatch("/?[0-9]*/?", parts.path))


def _join(parts: SplitResult, netloc: str, options: Collection[str]) -> str:
    query = urlencode([(name, value) for name, value in parse_qsl(parts.query) if name in options], safe="/")
    return f"{parts.scheme}://{netloc}{parts.path}{'?' if query else ''}{query}"


def _check_tls(parts: SplitResult) -> None:
    """These mistakes would otherwise pass in silence, or look like an outage that never ends."""
    for name, value in parse_qsl(parts.query):
        if not name.startswith("ssl"):
            continue
        if parts.scheme != "rediss":
            raise InputError("The broker's URL has TLS options, but would not use TLS. Begin it with rediss://.")
        if name not in _TLS_OPTIONS:
            raise InputError(f"The broker's URL has an unknown TLS option. Use {', '.join(_TLS_OPTIONS)}.")
        if name == "ssl_cert_reqs" and value not in ("required", "optional", "none"):
            raise InputError("In the broker's URL, ssl_cert_reqs must be required, optional or none.")
        if name in _TLS_FILES and not (os.path.isfile(value) and os.access(value, os.R_OK)):  # noqa: PTH113
            raise InputError(f"Cannot read the file {printable(value)}, which {name} in the broker's URL names.")
