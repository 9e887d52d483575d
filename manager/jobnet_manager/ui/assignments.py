"""`NAME=VALUE`, as `--set` and the API's `set` take it."""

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
