"""Where every change and every refusal passes."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from jobnet.client.operations.connection import Connection

T = TypeVar("T")


def recorded(connection: Connection, operation: str, arguments: Mapping[str, Any], perform: Callable[[], T]) -> T:
    """Carry out an operation of `connection.caller` that changes something, or that is about to raise `Forbidden`."""
    return perform()
