"""`NAME=VALUE`, as `--set` and the API's `set` take it."""

from jobnet.errors import InputError
from jobnet.text import quoted


def variables(assignments: list[str] | None, option: str = "--set") -> dict[str, str]:
    """The values by name. Of two for one name, the later wins."""
    for assignment in assignments or ():
        if "=" not in assignment:
            raise InputError(f"{option} takes NAME=VALUE, not {quoted(assignment)}.")
    return dict(assignment.split("=", 1) for assignment in assignments or ())
