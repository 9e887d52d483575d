"""Checks on what a caller passes to the client, so that a slip is an `InputError` and never an empty answer."""

import datetime
import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from jobnet.errors import InputError, as_input_error
from jobnet.model.states import State
from jobnet.model.times import parse_duration
from jobnet.text import printable, quoted, suggestion

T = TypeVar("T")


def checks_types(cls: type[T]) -> type[T]:
    """Have the class's constructor and public methods refuse an argument that is not of its annotated type."""
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            setattr(cls, name, _checking(method))
    return cls


def _checking(method: Callable[..., T]) -> Callable[..., T]:
    parameters = inspect.signature(method).parameters
    allowed = {name: _classes(own.annotation) for name, own in parameters.items() if own.annotation is not own.empty}

    @wraps(method)
    def checked(*positional: object, **named: object) -> T:
        for name, value in (*zip(parameters, positional, strict=False), *named.items()):
            if not isinstance(value, allowed.get(name, object)):
                wanted = " or ".join(kind.__name__.removesuffix("Type") for kind in allowed[name])
                raise InputError(f"`{name}` must be {wanted}, not {_described(value)}.")
        return method(*positional, **named)

    return checked


def _classes(annotation: Any) -> tuple[type, ...]:
    """The classes that an annotation allows. What a collection holds is checked where it is read."""
    origin = get_origin(annotation)
    if origin in (Union, UnionType):
        return tuple(kind for member in get_args(annotation) for kind in _classes(member))
    if origin is Literal:
        return (str,)
    return (float, int) if annotation is float else (origin or annotation,)


def _described(value: object) -> str:
    return f"the {type(value).__name__} {printable(repr(value)[:80])}" if value is not None else "None"


def business_date(value: datetime.date | str | None, name: str = "`date`") -> datetime.date | None:
    if isinstance(value, datetime.datetime):  # Which day that is depends on the zone.
        raise InputError(f"{name} takes a date with no time of day, not {value}. Pass its .date().")
    if not isinstance(value, str):
        return value
    try:
        return datetime.date.fromisoformat(value)
    except ValueError:
        raise InputError(f"{name} takes a date like 2027-03-31, not {quoted(value)}.") from None


def duration_ms(value: datetime.timedelta | str, name: str) -> int:
    if isinstance(value, str):
        with as_input_error(f"{name}: "):
            return parse_duration(value)
    if value < datetime.timedelta(0):
        raise InputError(f"{name} must not be negative, as {value.total_seconds():g}s is.")
    return value // datetime.timedelta(milliseconds=1)


def count(value: int | None, name: str) -> None:
    if value is not None and not 0 <= value < 2**62:
        raise InputError(f"{name} must be a count from 0 up, not {value}.")


def strings(value: str | Iterable[str], name: str) -> tuple[str, ...]:
    """One string, or several."""
    found = (value,) if isinstance(value, str) else tuple(value)
    for one in found:
        if not isinstance(one, str):
            raise InputError(f"{name} must hold only str, not {_described(one)}.")
    return found


def states(value: str | Iterable[str]) -> frozenset[State]:
    names, known = strings(value, "`state`"), [state.value for state in State]
    for name in names:
        if name not in known:
            fix = suggestion(name, known) or f" The states are {', '.join(known)}."
            raise InputError(f"There is no state {quoted(name)}.{fix}")
    return frozenset(map(State, names))


def variables(values: Mapping[str, str] | None) -> Mapping[str, str] | None:
    for pair in (values or {}).items():
        strings(pair, "`variables`")
    return values
