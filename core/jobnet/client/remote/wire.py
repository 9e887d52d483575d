"""What a client and the server say to each other.

A call is `POST /api/operations/GROUP/NAME`, with the arguments by name in a JSON object. The reply is lines of JSON:
a `Line` for the result, or for each item of an iterator, and a last one that says how the operation ended. So a reply
that is cut short is never taken for a whole one. Empty lines show that a slow operation is still at work, and
lines with `away` that it waits for the broker.

An operation that fails at once is answered like any route of the API, with the error's class in `ERROR_HEADER`.
"""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from importlib import import_module
from importlib.metadata import version
from typing import Any, Generic, TypeVar, get_args, get_origin, get_type_hints

import msgspec

from jobnet import errors
from jobnet.client.operations.rights import RIGHTS
from jobnet.errors import BrokerUnfit, InputError, JobnetError, NotFound
from jobnet.text import printable, quoted

ROUTE = "/api/operations"
MEDIA_TYPE = "application/x-ndjson"
RELEASE_HEADER, ERROR_HEADER = "Jobnet-Release", "Jobnet-Error"
HEARTBEAT_S = 5.0
MOST_BODY_BYTES = 64 * 1024 * 1024
IN_DOUBT = " The change may or may not have been made, so look before you repeat it: `jobnet audit` lists changes."

T = TypeVar("T")
_ERRORS = {
    name: kind for name, kind in vars(errors).items() if isinstance(kind, type) and issubclass(kind, JobnetError)
}


class Line(msgspec.Struct, Generic[T], omit_defaults=True):
    """It has a `value`, or `done`, or an `error` with its `detail`. Or it tells why the server's broker is `away`."""

    value: T | msgspec.UnsetType = msgspec.UNSET
    done: bool = False
    error: str = ""
    detail: str = ""
    away: str = ""


class Operation:
    """One row of the table of rights, with the types that its method declares."""

    def __init__(self, name: str, method: Callable[..., Any]) -> None:
        self.name, self.changes = name, RIGHTS[name].changes
        _, *parameters = inspect.signature(method).parameters.values()
        self._signature, self._types = inspect.Signature(parameters), get_type_hints(method)
        result = self._types.pop("return")
        self.is_stream = get_origin(result) is Iterator
        self._item = get_args(result)[0] if self.is_stream else result

    def encode_arguments(self, positional: Sequence[object], named: Mapping[str, object]) -> bytes:
        """By `json`, which unlike msgspec can write what Python makes of a command line that is not UTF-8."""
        given = self._signature.bind(*positional, **named).arguments
        return json.dumps(msgspec.to_builtins(given, str_keys=True), separators=(",", ":")).encode()

    def decode_arguments(self, body: bytes) -> dict[str, Any]:
        try:
            given = self._signature.bind(**msgspec.convert(json.loads(body), dict[str, Any])).arguments
            return {name: msgspec.convert(value, self._types[name], str_keys=True) for name, value in given.items()}
        except (ValueError, TypeError, RecursionError, msgspec.ValidationError) as error:
            raise InputError(f"These are not arguments of {self.name}: {printable(str(error)[:200])}.") from None

    @cached_property
    def read_line(self) -> Callable[[bytes], Line[Any]]:
        return msgspec.json.Decoder(Line[self._item]).decode  # type: ignore[name-defined]


@cache
def find_operation(name: str) -> Operation:
    """`GROUP.NAME` is a method of the one class of operations in the module `GROUP`."""
    if name not in RIGHTS:
        raise NotFound(f"There is no operation {quoted(name)}.")
    group, method = name.split(".")
    module = import_module(f"jobnet.client.operations.{group}")
    [kind] = (
        own for key, own in vars(module).items() if key.endswith("Operations") and own.__module__ == module.__name__
    )
    return Operation(name, getattr(kind, method))


def write_line(line: Line[Any]) -> bytes:
    return msgspec.json.encode(line) + b"\n"


def error_name(error: JobnetError) -> str:
    """That of its nearest class in `jobnet.errors`, which decides the exit status and whether to wait."""
    return next(kind.__name__ for kind in type(error).__mro__ if _ERRORS.get(kind.__name__) is kind)


def error_named(name: str, message: str) -> JobnetError:
    return _ERRORS.get(name, JobnetError)(message)


@cache
def this_release() -> str:
    return version("jobnet")


def require_same_release(clients: str) -> None:
    """Their first two numbers must agree. Otherwise one side would drop, in silence, the keys that it does not know."""
    if clients.split(".")[:2] != (wanted := this_release().split(".")[:2]):
        raise BrokerUnfit(
            f"The server runs jobnet {this_release()}, and this client is {printable(clients[:40])}. "
            f"Use a client of release {'.'.join(wanted)}, or upgrade the server. Nothing was changed."
        )
