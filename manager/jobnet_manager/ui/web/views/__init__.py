"""What each page reads through the client. Each view gives its template's name and variables."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from jobnet.errors import InputError
from jobnet.model.states import WENT_WRONG, State
from jobnet.text import quoted, suggestion

T = TypeVar("T")
Shown = tuple[str, dict[str, Any]]
PAGE_SIZE = 50


class Page(NamedTuple, Generic[T]):
    rows: list[T]
    number: int
    has_more: bool


def paged(rows: Iterable[T], number: int, size: int = PAGE_SIZE) -> Page[T]:
    found = list(islice(rows, (number - 1) * size, number * size + 1))
    return Page(found[:size], number, len(found) > size)


def states_named(name: str) -> frozenset[State]:
    """A filter's choice: one state, `wrong` for all that went wrong, or nothing for any."""
    choices = {"": frozenset(State), "wrong": WENT_WRONG} | {str(state): frozenset({state}) for state in State}
    if name not in choices:
        raise InputError(f"There is no state {quoted(name)}.{suggestion(name, choices)}")
    return choices[name]
