"""Which broker to use, and its URL taken apart."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import SplitResult, parse_qsl, quote, urlencode, urlsplit

from redis.connection import parse_url

from jobnet.errors import InputError
from jobnet.text import printable

BROKER_FOLDER = "broker"
SOCKET_NAME = "redis.sock"
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_TLS_OPTIONS = (*_TLS_FILES, "ssl_password", "ssl_ca_path", "ssl_cert_reqs", "ssl_check_hostname")
_OPTIONS = {"db", "username", "password", *_TLS_OPTIONS}
_LOGIN = ("username", "password")
_SENTINEL_PORT = 26379
_SENTINEL_URL = re.compile(
    r"(?P<scheme>rediss?)\+sentinel://(?P<login>[^/?#]*@)?(?P<hosts>[^/?#@]+)/(?P<name>[\w.-]+)(?P<rest>[/?].*)?"
)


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
                "Inside a job there is no default broker. In the command, set JOBNET_SERVER and JOBNET_TOKEN, "
                "or JOBNET_BROKER_FILE."
            )
        return socket_url(default_data_dir() / BROKER_FOLDER)
    try:
        return Path(file).read_text("utf-8-sig", "replace").strip()
    except OSError as error:
        # Not the name: someone who mixes up the two variables has put a password there.
        raise InputError(f"Cannot read the file that JOBNET_BROKER_FILE names: {error.strerror}.") from None


class Endpoint(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    options: dict[str, Any] = field(repr=False)
    """For redis-py. What else a URL could set, such as the protocol, stays under our control."""
    sentinels: tuple[Endpoint, ...] = ()
    """Empty for one Redis. Otherwise `options` has no host, as the sentinels say which node is the primary."""
    name: str = ""
    """What the sentinels call the primary."""
    sentinel_login: dict[str, str] = field(default_factory=dict, repr=False)
    kind: str = "broker"
    """What messages call it: a "broker", or one "node" or "sentinel" of a broker."""

    @classmethod
    def parse(cls, url: str) -> "Address":
        """No error shows the URL, because a password in a broken one cannot be told from the rest."""
        if "sentinel" in url.partition(":")[0]:
            return cls._parse_with_sentinels(url)
        try:
            options = _options(url)
        except ValueError:
            raise InputError(
                "The broker's URL is not valid. Write redis://:PASSWORD@HOST:6379, rediss://… or unix:///PATH, "
                "with any / ? # or @ in the password percent-encoded."
            ) from None
        return cls(url, options)

    @classmethod
    def _parse_with_sentinels(cls, url: str) -> "Address":
        try:
            if not (match := _SENTINEL_URL.fullmatch(url)):
                raise ValueError
            each = [_options(_plain_url(match, host)) for host in match["hosts"].split(",")]
        except ValueError:
            raise InputError(
                "The broker's URL is not valid. Write redis+sentinel://:PASSWORD@H1:26379,H2,H3/NAME or "
                "rediss+sentinel://…, then ?sentinel_password=…, with any / ? # & or @ in a password percent-encoded."
            ) from None
        sentinels = tuple(dict.fromkeys(Endpoint(own.pop("host"), own.pop("port", _SENTINEL_PORT)) for own in each))
        if len(sentinels) < 3:
            raise InputError("The broker's URL must name all its sentinels, at least three, with commas between them.")
        query = dict(parse_qsl(url.partition("?")[2].replace("+", "%2B")))  # In a password, + is no space.
        login = {part: query[f"sentinel_{part}"] for part in _LOGIN if f"sentinel_{part}" in query}
        return cls(url, each[0], sentinels, match["name"], login)

    def of_node(self, node: Endpoint) -> "Address":
        return Address("", self.options | node._asdict(), kind="node")

    def of_sentinel(self, sentinel: Endpoint) -> "Address":
        options = {name: value for name, value in self.options.items() if name not in ("db", *_LOGIN)}
        return Address("", options | self.sentinel_login | sentinel._asdict(), kind="sentinel")

    def without_login(self) -> "Address":
        return replace(self, url="", options={key: value for key, value in self.options.items() if key not in _LOGIN})

    def url_for(self, user: str, password: str) -> str:
        """This broker's URL for another login, with no secret of the present one."""
        login, public = f"{quote(user, safe='')}:{quote(password, safe='')}@", _OPTIONS - {*_LOGIN, "ssl_password"}
        if not (match := _SENTINEL_URL.fullmatch(self.url)):
            parts = urlsplit(self.url)
            return _join(parts, login + parts.netloc.rpartition("@")[2], public)
        parts = urlsplit(match["rest"] or "")
        parts = parts._replace(scheme=f"{match['scheme']}+sentinel", path=f"/{self.name}{parts.path}")
        url = _join(parts, login + match["hosts"], public)
        own = urlencode({"sentinel_username": user, "sentinel_password": password}, quote_via=quote)
        return f"{url}{'&' if '?' in url else '?'}{own}"

    @property
    def is_tcp(self) -> bool:
        return "path" not in self.options

    @property
    def database(self) -> int:
        return int(self.options.get("db", 0))

    @property
    def subject(self) -> str:
        """How a sentence about it begins."""
        return f"The {self.kind} at {self}"

    def __str__(self) -> str:
        """Without the password."""
        if self.sentinels:
            return f"{','.join(map(str, self.sentinels))}/{self.name}"
        options = self.options
        return printable(options.get("path") or f"{options['host']}:{options.get('port', 6379)}")


def _options(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    if printable(url) != url or not _is_well_formed(parts):
        raise ValueError
    options: dict[str, Any] = parse_url(_join(parts, parts.netloc, _OPTIONS))  # type: ignore[no-untyped-call]
    _check_tls(parts)
    return options


def _plain_url(sentinel_url: re.Match[str], host: str) -> str:
    """The URL as it would be for one Redis on this host."""
    return f"{sentinel_url['scheme']}://{sentinel_url['login'] or ''}{host}{sentinel_url['rest'] or ''}"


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
