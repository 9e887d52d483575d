"""Which broker to use, and its URL taken apart."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from redis.connection import parse_url

from jobnet.errors import InputError
from jobnet.text import printable

BROKER_FOLDER = "broker"
SOCKET_NAME = "redis.sock"
_FROM_URL = {"connection_class", "host", "port", "path", "db", "username", "password"}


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
        try:
            options, parts = parse_url(url), urlsplit(url)  # type: ignore[no-untyped-call]
            valid = "path" in options if parts.scheme == "unix" else "@" not in url.split(parts.netloc, 1)[1]
        except ValueError:
            valid = False
        if not valid:
            # The URL is not shown, because a password in it cannot be told from the rest.
            raise InputError(
                "The broker's URL is not valid. Write redis://:PASSWORD@HOST:6379, rediss://… or unix:///PATH, "
                "with any / ? # or @ in the password percent-encoded."
            )
        tls = parts.scheme == "rediss"
        return cls(url, {key: value for key, value in options.items() if key in _FROM_URL or (tls and "ssl_" in key)})

    @property
    def is_tcp(self) -> bool:
        return "path" not in self.options

    @property
    def database(self) -> int:
        return int(self.options.get("db", 0))

    def __str__(self) -> str:
        """Without the password."""
        options = self.options
        return printable(options.get("path") or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}")
