"""`NAME=VALUE`, as `--set` and the API's `set` take it."""

from pathlib import Path

from jobnet.errors import InputError
from jobnet.text import quoted


def variables(assignments: list[str] | None, option: str = "--set") -> dict[str, str]:
    """The values by name."""
    values: dict[str, str] = {}
    for assignment in assignments or ():
        name, has_value, value = assignment.partition("=")
        if not has_value:
            raise InputError(f"{option} takes NAME=VALUE, not {quoted(assignment)}.")
        if values.setdefault(name, value) != value:
            raise InputError(f"{option} gives {quoted(name)} two different values. Keep one.")
    return values


def variables_with_file(assignments: list[str] | None, file: Path | None) -> dict[str, str]:
    """The values of `--vars`, and over them those of `--set`."""
    from jobnet.files.variables_file import read_variables

    return (read_variables(file) if file else {}) | variables(assignments)
