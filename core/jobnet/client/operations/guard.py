"""The one place where rights are checked. Pages, the API and clients all call operations through it."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from jobnet.client.operations import auditing
from jobnet.client.operations.connection import Connection
from jobnet.client.operations.rights import RIGHTS, may, objection
from jobnet.errors import Forbidden

G = TypeVar("G")


def guarded(name: str, group: G, connection: Connection) -> G:
    """The group, with only the operations that have a row, each as far as the connection's caller may use it."""
    return cast(G, _Guarded(name, group, connection))


class _Guarded:
    def __init__(self, name: str, group: object, connection: Connection) -> None:
        self._name, self._group, self._connection = name, group, connection

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if (operation := f"{self._name}.{name}") not in RIGHTS:
            raise AttributeError(f"{operation} is not an operation, as it has no row in rights.py.")
        method: Callable[..., Any] = getattr(self._group, name)
        right = RIGHTS[operation]
        if not right.changes and not right.for_deployers and may(self._connection.caller, operation):
            return method
        return wraps(method)(lambda *positional, **named: self._call(operation, method, positional, named))

    def _call(
        self, operation: str, method: Callable[..., Any], positional: tuple[Any, ...], named: dict[str, Any]
    ) -> Any:
        right, bound = RIGHTS[operation], inspect.signature(method).bind(*positional, **named)
        bound.apply_defaults()
        given = [name for name in right.for_deployers if bound.arguments[name]]
        if why_not := objection(self._connection.caller, operation, given):
            auditing.record_refusal(self._connection, operation, bound.arguments, error := Forbidden(why_not))
            raise error
        if not right.changes:
            return method(*positional, **named)
        return auditing.recorded(self._connection, operation, bound.arguments, lambda: method(*positional, **named))
