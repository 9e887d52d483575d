"""HTTP to `jobnet web`, with each way in which it can fail put into words."""

import os
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx
import msgspec

from jobnet.broker.transport.outage import Outage
from jobnet.client.remote import wire
from jobnet.client.remote.logins import CA_VARIABLE, ServerLogin
from jobnet.errors import BrokerAway, BrokerUnfit, Forbidden, InputError, JobnetError
from jobnet.text import format_bytes, printable

T = TypeVar("T")
_TIMEOUT = httpx.Timeout(6 * wire.HEARTBEAT_S, connect=5)
_SLOW_ROUTE_TIMEOUT = httpx.Timeout(600, connect=5)
_LIMITS = httpx.Limits(max_connections=None, keepalive_expiry=2)
"""The server closes a connection that is idle for 5 s, and a change sent at that moment would be in doubt."""
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
_UNKNOWN_AUTHORITY = range(18, 22)
"""OpenSSL's codes for a certificate that leads to no trusted one."""
_NAME_THE_AUTHORITY = f" If it is your own, name its authority's file in {CA_VARIABLE} or `jobnet login --ca-file`."


class ServerAway(BrokerAway):
    """The server cannot be reached now. Whoever would wait for a broker waits for it too."""

    absent = "server"


class Server:
    """The server of a login. Nothing connects before the first use, and no request is ever sent twice."""

    def __init__(self, login: ServerLogin) -> None:
        self._login, self.url = login, login.server
        self._subject = f"The server at {self.url}"
        self._by_process: dict[int, httpx.Client] = {}

    def call(self, operation: wire.Operation, arguments: bytes) -> Iterator[Any]:
        """The operation's result, or each item of it."""
        if len(arguments) > wire.MOST_BODY_BYTES:
            size, most = format_bytes(len(arguments)), format_bytes(wire.MOST_BODY_BYTES)
            raise InputError(f"This comes to {size}, and a server takes {most} at once. Send it in parts.")
        doubt = wire.IN_DOUBT if operation.changes else ""
        path = f"{wire.ROUTE}/{operation.name.replace('.', '/')}"
        with self._reply("POST", path, wire.MEDIA_TYPE, doubt, content=arguments) as response:
            is_done, outage = False, Outage()
            for line in map(operation.read_line, _lines(response)):
                if line.away:
                    outage.began(BrokerAway(line.away))
                    continue
                if line.error:
                    raise wire.error_named(line.error, line.detail)
                outage.ended()
                if not (is_done := line.done):
                    yield line.value
            if not is_done:
                raise ServerAway(f"{self._subject} broke off its reply.{doubt}")

    def get(self, path: str, query: Mapping[str, str | Sequence[str]], kind: type[T]) -> T:
        """What a route of the API answers. It is for work that would take too many operations, as a plan does."""
        with self._reply("GET", path, "application/json", "", params=query, timeout=_SLOW_ROUTE_TIMEOUT) as response:
            return msgspec.json.decode(response.read(), type=kind)

    def close(self) -> None:
        if http := self._by_process.pop(os.getpid(), None):
            http.close()

    @property
    def _http(self) -> httpx.Client:
        """A forked process gets its own, or it could read a reply to its parent."""
        return self._by_process.get(pid := os.getpid()) or self._by_process.setdefault(pid, self._new_http())

    def _new_http(self) -> httpx.Client:
        """It follows no redirect. A proxy from the environment gets only a TLS tunnel, and none to this machine."""
        headers = {"Authorization": f"Bearer {self._login.token}", wire.RELEASE_HEADER: wire.this_release()}
        try:
            return httpx.Client(
                headers=headers | {"Content-Type": "application/json"},
                verify=self._trusted(),
                trust_env=not self._login.is_local,
                timeout=_TIMEOUT,
                limits=_LIMITS,
            )
        except (ValueError, ImportError, httpx.InvalidURL):  # Its words could show the proxy's password.
            raise InputError(
                "HTTPS_PROXY, ALL_PROXY or NO_PROXY is not valid. Only an HTTP proxy can be used."
            ) from None

    def _trusted(self) -> ssl.SSLContext:
        if self.url.startswith("http:"):
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # It is never used, and loading certificates is slow.
        try:
            return ssl.create_default_context(cafile=self._login.ca_file)
        except OSError as error:
            cause = "It has none in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(f"Cannot read certificates from {printable(str(self._login.ca_file))}: {cause}.") from None

    @contextmanager
    def _reply(self, method: str, path: str, media_type: str, doubt: str, **more: Any) -> Iterator[httpx.Response]:
        """`doubt` is what to add to an error that leaves open whether the request was carried out."""
        try:
            with self._http.stream(method, self.url + path, **more) as response:
                if response.status_code != 200 or response.headers.get("Content-Type") != media_type:
                    raise self._refusal(response, doubt)
                yield response
        except httpx.InvalidURL:
            raise InputError(f"{self.url} is not a valid URL.") from None
        except _NEVER_SENT as error:
            raise self._unreachable(error) from None
        except httpx.RequestError as error:
            raise ServerAway(f"{self._subject} stopped answering: {_cause(error)}.{doubt}") from None
        except msgspec.DecodeError as error:
            raise BrokerUnfit(f"{self._subject} gave a reply that cannot be read: {_cause(error)}.{doubt}") from None

    def _unreachable(self, error: httpx.TransportError) -> JobnetError:
        first: BaseException | None = error
        while first and not isinstance(first, ssl.SSLError):
            first = first.__cause__ or first.__context__
        if isinstance(first, ssl.SSLCertVerificationError):
            cause = first.verify_message.rstrip(".")
            fix = _NAME_THE_AUTHORITY if first.verify_code in _UNKNOWN_AUTHORITY else ""
            return BrokerUnfit(f"{self._subject} has a certificate that cannot be trusted: {cause}.{fix}")
        if isinstance(first, ssl.SSLError) and first.reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
            return BrokerUnfit(f"{self._subject} does not speak TLS. Give `jobnet web` its --tls-cert and --tls-key.")
        return ServerAway(f"Cannot reach the server at {self.url}: {_cause(error)}.")

    def _refusal(self, response: httpx.Response, doubt: str) -> JobnetError:
        """An error of the operation is passed on as it is. Any other comes from the server's gate, or from a proxy."""
        status, detail = response.status_code, _detail(response)
        if name := response.headers.get(wire.ERROR_HEADER):
            return wire.error_named(name, detail)
        said = f"{self._subject} answered {status} {printable(response.reason_phrase)}. {detail}".strip()
        if response.is_redirect:
            elsewhere = printable(response.headers.get("Location", "another address").partition("/api/")[0][:200])
            return BrokerUnfit(
                f"{self._subject} redirects to {elsewhere}, and a token is not sent on. Use its own URL."
            )
        if status == 401:
            return Forbidden(f"{self._subject} does not accept this token. It may have expired, or been removed.")
        if status == 403:
            return Forbidden(said)
        if status == 413:
            return InputError(f"{said} Send less at once, or raise the limit of the proxy in front of it.")
        if status == 429 or status >= 500:
            return ServerAway(said + doubt)
        return BrokerUnfit(f"{said} It is not `jobnet web`, or is of a release before 0.2. Check the URL.")


def _lines(response: httpx.Response) -> Iterator[bytes]:
    """The whole lines that are not empty. httpx's own would also end one at U+2028, which JSON text may hold."""
    begun = bytearray()
    for chunk in response.iter_bytes():
        whole, line_end, rest = chunk.rpartition(b"\n")
        if line_end:
            yield from filter(None, bytes(begun + whole).split(b"\n"))
            begun.clear()
        begun += rest


def _detail(response: httpx.Response) -> str:
    try:
        return msgspec.json.decode(response.read(), type=wire.Line[None]).detail
    except msgspec.DecodeError:
        return ""


def _cause(error: Exception) -> str:
    return printable(str(error).rpartition("] ")[2].rstrip(".")[:200]) or "timed out"
