"""The values that a job passes on through $JOBNET_OUTPUT."""

import os
from collections.abc import Collection

from jobnet.model.variables import process_text

_MOST_VALUE_BYTES = 1024 * 1024


def read_outputs(path: str, names: Collection[str]) -> dict[str, str]:
    """Raises ValueError for a value that cannot be passed on whole."""
    try:
        # The job may have put a link or a pipe in its place, and it may run as a lesser user than the keeper.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            data = os.pread(descriptor, _MOST_VALUE_BYTES + 1, 0)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise ValueError(f"Cannot read its $JOBNET_OUTPUT: {error.strerror}.") from None
    if len(data) > _MOST_VALUE_BYTES:
        raise ValueError("It wrote more than the limit of 1 MiB to $JOBNET_OUTPUT.")
    lines = (line.removesuffix("\r").partition("=") for line in data.decode(errors="surrogateescape").split("\n"))
    values = {name: value for name, equals, value in lines if equals and name in names}
    for name, value in values.items():
        try:
            process_text(value)
        except ValueError as error:
            raise ValueError(f"Its output {name} {error}") from None
    return values
