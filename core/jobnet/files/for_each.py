"""The items of a `for_each`: a range, a list or a file's lines, checked to be usable in a path, or an output's name."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import PlainValidator, WithJsonSchema

from jobnet.errors import InputError
from jobnet.files.document import decode
from jobnet.files.fields import ANY_SCALAR, no_reference, one_key_schema
from jobnet.files.problems import Problems
from jobnet.files.sources import Sources
from jobnet.model.plan import MAX_UNITS, Numbers
from jobnet.model.variables import variable_name
from jobnet.text import quoted

_RANGE = re.compile(r"([0-9]{1,18}) *\.\. *([0-9]{1,18})")
ITEM = re.compile(r"[^\[\]\x00-\x1f\x7f-\x9f]{1,1024}")


@dataclass(frozen=True)
class FromOutput:
    """`{output: NAME}`, whose items only the run can know."""

    name: str


def read_items(path: Path, sources: Sources) -> tuple[str, ...]:
    """The items in a file, one a line. Blank lines, and spaces around an item, do not count."""
    problems = Problems(str(path))
    try:
        text = decode(sources.read(path), problems)
    except InputError as error:
        raise ValueError(f"cannot use its file. {error}") from None
    return _distinct(_numbered_lines(text.replace("\r\n", "\n").replace("\r", "\n")), f"{path.name}, line")


def _numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Blank lines are skipped by the pattern, so that millions of them cost no time."""
    number, position = 1, 0
    for found in re.finditer(r"\S[^\n]*", text):
        number, position = number + text.count("\n", position, found.start()), found.start()
        yield number, found[0].rstrip()


def _distinct(numbered: Iterable[tuple[int, object]], where: str) -> tuple[str, ...]:
    seen: dict[str, int] = {}
    for number, item in numbered:
        if not isinstance(item, str) or not ITEM.fullmatch(item):
            raise ValueError(
                f"has {quoted(str(item))} ({where} {number}). "
                'An item is 1 to 1024 characters, without "[", "]" or control characters.'
            )
        if seen.setdefault(str(item), number) != number:
            raise ValueError(f"has {quoted(item)} twice ({where}s {seen[item]} and {number}). Remove one.")
        if len(seen) > MAX_UNITS:
            raise ValueError(f"has more items than the limit of {MAX_UNITS:,} units. Split the jobnet.")
    if not seen:
        raise ValueError("has no items, so nothing would run. Add some, or remove the unit.")
    return tuple(seen)


def _parse(value: object) -> Numbers | tuple[str, ...] | Path | FromOutput:
    match value:
        case [str(only)] if _RANGE.fullmatch(only):
            raise ValueError(f"would make one copy, for the text {quoted(only)}. Write a range without the brackets.")
        case list():
            return tuple(map(no_reference, _distinct(enumerate(value, 1), "item")))
        case {"file": str(name), **others} if name and "\0" not in name and not others:
            return Path(no_reference(name))
        case {"output": str(name), **others} if name and not others:
            return FromOutput(variable_name(name))
        case str() if found := _RANGE.fullmatch(value):
            first, last = int(found[1]), int(found[2])
            if first > last:
                raise ValueError(f"counts upwards only. Write {found[2]}..{found[1]}, or a list.")
            return Numbers(first, last, len(found[1]) if found[1][0] == "0" else 0)
    raise ValueError("must be a range like 1..16, a list like [tokyo, osaka], {file: stores.txt} or {output: FILES}.")


_FORMS = [
    {"type": "string", "pattern": r"^[0-9]+ *\.\. *[0-9]+$"},
    {"type": "array", "items": ANY_SCALAR, "minItems": 1},
    one_key_schema("file", {"type": "string"}),
    one_key_schema("output", {"type": "string"}),
]
ForEach = Annotated[
    Numbers | tuple[str, ...] | Path | FromOutput, PlainValidator(_parse), WithJsonSchema({"anyOf": _FORMS})
]
