"""The base of every file's model, and pydantic's findings put into words with their lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from jobnet.files.document import Blank, FileMapping, parse, read_bytes
from jobnet.files.problems import Problems
from jobnet.text import quoted, suggestion

M = TypeVar("M", bound=BaseModel)

_EXPECTED = {
    "string_type": "text. If the value starts with a bracket or a brace, quote it",
    "dict_type": "`key: value` pairs",
    "model_type": "`key: value` pairs",
    "list_type": "a list, like [a, b]",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}


class FileModel(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        use_attribute_docstrings=True,
        defer_build=True,
        json_schema_extra={"patternProperties": {"^x-": {}}},
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_unsaid(cls, data: Any) -> Any:
        """A key with no value, or one that starts with `x-`, counts as left out. A mapping with no keys is empty."""
        if isinstance(data, Blank):
            return {}
        if not isinstance(data, dict):
            return data
        return {
            key: value
            for key, value in data.items()
            if not key.startswith("x-") and (type(value) is not Blank or key not in _keys_of(cls))
        }


class ForProjects(FileModel):
    """Keys that grant something to their `projects`, and to far more if that key is left out."""

    @model_validator(mode="before")
    @classmethod
    def _no_empty_projects(cls, data: Any) -> Any:
        if isinstance(data, dict) and (isinstance(projects := data.get("projects"), Blank) or projects == []):
            raise ValueError("has an empty `projects`. Name one, or leave the key out to lift that limit.")
        return data


def _keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def load(model: type[M], path: Path) -> M:
    """Read and check a file that needs nothing beyond its model. Raises one InputError that lists every problem."""
    return load_bytes(model, read_bytes(path), str(path))


def load_bytes(model: type[M], data: bytes, source: str) -> M:
    problems = Problems(source)
    loaded = validate(model, parse(data, problems), problems)
    problems.raise_any()
    assert loaded is not None
    return loaded


def validate(model: type[M], data: FileMapping, problems: Problems) -> M | None:
    """The data as that model, or None after adding what is wrong with it to `problems`."""
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        for error in failure.errors(include_url=False):
            problems.error(data.line_of(*error["loc"]), _in_words(error, model))
        return None


def _in_words(error: ErrorDetails, model: type[BaseModel]) -> str:
    names = [part for part in error["loc"] if isinstance(part, str)]
    key = f"`{names[-1]}`" if names else "This"
    match error["type"]:
        case "extra_forbidden":
            known = _keys_of(_model_at(model, names[:-1]))
            fix = suggestion(names[-1], known) or f" The keys here are {', '.join(known)}."
            return f"{quoted(names[-1])} is not a known key.{fix}"
        case "missing":
            return f"{key} is missing. Add it."
        case "value_error":
            cause = str(error["ctx"]["error"])
            if not names or names[-1] == "[key]":
                return cause
            return f"{key} {cause}" if cause[0].islower() else f"{key}: {cause}"
        case "literal_error":
            return f"{key} must be {error['ctx']['expected']}, not {quoted(str(error['input']))}."
        case kind if kind in _EXPECTED:
            return f"{key} must be {_EXPECTED[kind]}."
    return f"{key}: {error['msg']}."


def _model_at(model: type[BaseModel], names: list[str]) -> type[BaseModel]:
    """The model that this path of keys leads to, so that a misspelt key can be matched with the right ones."""
    rest = iter(names)
    for name in rest:
        if field := model.model_fields.get(name):
            model = next(_models_in(field.annotation), model)
            if get_origin(field.annotation) is dict:
                next(rest, None)  # A name of the user's own, which may happen to be a key's too.
    return model


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
