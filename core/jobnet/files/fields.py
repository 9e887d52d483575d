"""The kinds of value that files hold. Every scalar arrives as the text that was typed."""

import re
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator, BeforeValidator, GetPydanticSchema, PlainValidator, WithJsonSchema

from jobnet.errors import InputError
from jobnet.model.admission import MAX_LIMIT
from jobnet.model.placement import class_name, host_name
from jobnet.model.plan import Codes
from jobnet.model.projects import require_project_name
from jobnet.model.times import parse_clock_time, parse_duration
from jobnet.model.variables import process_text, variable_name
from jobnet.text import quoted

T = TypeVar("T")
ANY_SCALAR: dict[str, Any] = {"type": ["string", "number", "boolean", "null"]}
_NAME = re.compile(r"[^/\[\]\x00-\x1f\x7f-\x9f]{1,255}")
_REFERENCE = re.compile(r"\$\{[A-Za-z_][^{}]{0,254}\}")


def from_text(parse: Callable[[str], object], schema: dict[str, Any]) -> tuple[PlainValidator, WithJsonSchema]:
    """The annotations of a value that is typed as one scalar."""

    def validate(value: object) -> object:
        if isinstance(value, dict | list):
            raise ValueError("must be a single value, not a list or a mapping.")
        return parse(str(value).strip())

    return PlainValidator(validate), WithJsonSchema(schema)


def whole_number(low: int, high: int) -> tuple[PlainValidator, WithJsonSchema]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[-+]?[0-9]{1,18}", text) or not low <= int(text) <= high:
            raise ValueError(f"must be a whole number from {low} to {high}, not {quoted(text)}.")
        return int(text)

    return from_text(parse, {"type": "integer", "minimum": low, "maximum": high})


def no_reference(text: str) -> str:
    """The text of a key in which `${NAME}` would stay as it is, and so cannot be what was meant."""
    if found := _REFERENCE.search(text):
        raise ValueError(
            f"{quoted(text)} has {found[0]}, but variables are replaced only in `env`, `with`, `exec_agent`, `workdir` "
            "and `wait_for`. Write the value itself."
        )
    return text


def unit_name(text: str) -> str:
    if not _NAME.fullmatch(text) or not text.strip():
        raise ValueError(
            f'{quoted(text)} is not a name. Use 1 to 255 characters, without "/", "[", "]" or control characters.'
        )
    return text


def _project_name(text: str) -> str:
    try:
        require_project_name(text)
    except InputError:
        raise ValueError(f'{quoted(text)} is not a project\'s name. Use 1 to 255 characters, without "/".') from None
    return text


def exit_codes(value: object) -> Codes:
    ranges = []
    for part in value if isinstance(value, list) else [value]:
        found = re.fullmatch(r"([0-9]{1,3})(?: *\.\. *([0-9]{1,3}))?", str(part))
        if not found or not int(found[1]) <= int(found[2] or found[1]) <= 255:
            raise ValueError(f"takes exit codes from 0 to 255, like 4, 1..4 or [0, 8..16], not {quoted(str(part))}.")
        ranges.append((int(found[1]), int(found[2] or found[1])))
    return tuple(ranges)


def one_key_schema(key: str, value: dict[str, Any]) -> dict[str, Any]:
    """The JSON Schema of a mapping with just this key, such as `{file: stores.txt}`."""
    return {"type": "object", "properties": {key: value}, "required": [key], "additionalProperties": False}


def _positive_duration(text: str) -> int:
    if not (ms := parse_duration(text)):
        raise ValueError("must be longer than 0s. Leave it out for no limit.")
    return ms


class DeadlineValue(NamedTuple):
    """A `deadline`, which has one of these."""

    ms: int | None = None
    minute: int | None = None


def _deadline(text: str) -> DeadlineValue:
    if ":" in text:
        return DeadlineValue(minute=parse_clock_time(text))
    try:
        return DeadlineValue(ms=_positive_duration(text))
    except ValueError as error:
        raise ValueError(f'{error} For a time of day, write it like "06:00".') from None


def _one_or_many_schema(schema: Any, handler: Any) -> dict[str, Any]:
    many = handler(schema)
    return {"anyOf": [many["items"], many]}


_DURATION = {"type": "string", "pattern": r"^([0-9]+(\.[0-9]+)? ?[dhms] ?)+$"}
# Editors that follow YAML 1.1 take an unquoted 25:30 for a number.
_CLOCK_TIME = {"type": ["string", "integer"], "pattern": r"^([0-3]?[0-9]|4[0-7]):[0-5][0-9]$"}
_CODE = {"type": ["integer", "string"], "pattern": r"^[0-9]+( *\.\. *[0-9]+)?$"}
CODES_SCHEMA = {"anyOf": [_CODE, {"type": "array", "items": _CODE}]}

Text = Annotated[str, AfterValidator(process_text), WithJsonSchema(ANY_SCALAR)]
FixedText = Annotated[Text, AfterValidator(no_reference)]
"""Text in which variables are not replaced."""
Name = Annotated[str, AfterValidator(unit_name), AfterValidator(no_reference), WithJsonSchema(ANY_SCALAR)]
ProjectName = Annotated[FixedText, AfterValidator(_project_name)]
HostName = Annotated[str, AfterValidator(host_name)]
ClassName = Annotated[str, AfterValidator(class_name), AfterValidator(no_reference)]
VariableName = Annotated[str, AfterValidator(variable_name)]
Limit = Annotated[int, *whole_number(0, MAX_LIMIT)]
Count = Annotated[int, *whole_number(1, MAX_LIMIT)]
Duration = Annotated[int, *from_text(parse_duration, _DURATION)]
"""In milliseconds."""
PositiveDuration = Annotated[int, *from_text(_positive_duration, _DURATION)]
ClockTime = Annotated[int, *from_text(parse_clock_time, _CLOCK_TIME)]
"""In minutes from the start of the business date."""
Deadline = Annotated[DeadlineValue, *from_text(_deadline, {"anyOf": [_DURATION, _CLOCK_TIME]})]
ExitCodes = Annotated[Codes, PlainValidator(exit_codes), WithJsonSchema(CODES_SCHEMA)]
OneOrMany = Annotated[
    list[T],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    GetPydanticSchema(get_pydantic_json_schema=_one_or_many_schema),
]
"""A list, or one item without brackets."""
