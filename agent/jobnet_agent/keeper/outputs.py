"""The values that a job passes on through $JOBNET_OUTPUT."""

import io
import os
from collections.abc import Collection

from jobnet.model.item_lists import MAX_ITEMS, MAX_LIST_BYTES
from jobnet_agent.keeper.masking import telltales

_MOST_VALUE_BYTES = 1024 * 1024
"""For all the lines that are not items of a list."""


def read_outputs(path: str, names: Collection[str], lists: Collection[str] = ()) -> dict[str, list[str]]:
    """The values of each output, in the order in which they were written. Raises ValueError if there are too many."""
    most = _MOST_VALUE_BYTES + sum(MAX_LIST_BYTES + MAX_ITEMS * len(f"{name}=\r\n") for name in lists)
    data = _read(path, most + 1)
    if len(data) > most and lists:
        raise ValueError(f"It wrote more to $JOBNET_OUTPUT than a list's limits of {MAX_ITEMS:,} items and 16 MiB.")
    values: dict[str, list[str]] = {name: [] for name in names}
    other_bytes = 0
    for line in io.BytesIO(data):
        name, equals, value = line.decode(errors="surrogateescape").removesuffix("\n").removesuffix("\r").partition("=")
        # One item past the limit is enough to have a list refused.
        if equals and name in values and (name not in lists or len(values[name]) <= MAX_ITEMS):
            values[name].append(value)
        if not (equals and name in lists):
            other_bytes += len(line)
            if other_bytes > _MOST_VALUE_BYTES:
                raise ValueError("It wrote more than the limit of 1 MiB to $JOBNET_OUTPUT.")
    return values


def require_no_secret(values: dict[str, list[str]], secrets: list[bytes]) -> None:
    """Raises ValueError if any of the values holds one. Then none is kept, as they would go to the broker."""
    wanted = telltales(secrets)
    for name, written in values.items():
        text = "\n".join(written).encode(errors="surrogateescape")
        if any(telltale in text for telltale in wanted):
            raise ValueError(f"Its output {name} holds a secret. Let the job that needs it ask for it with `secrets`.")


def _read(path: str, most: int) -> bytes:
    try:
        # The job may have put a link or a pipe in its place, and it may run as a lesser user than the keeper.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            return os.pread(descriptor, most, 0)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise ValueError(f"Cannot read its $JOBNET_OUTPUT: {error.strerror}.") from None
