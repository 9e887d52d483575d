"""The keys of an agent's file: the host's limits, its classes, and the accounts that jobs may use."""

import re
from contextlib import suppress
from typing import Annotated

from pydantic import ByteSize, Field, TypeAdapter

from jobnet.files.fields import ClassName, Limit, OneOrMany, Text, from_text
from jobnet.files.validation import FileModel
from jobnet.model.admission import Limits
from jobnet.model.placement import NO_CLASS
from jobnet.text import quoted


def _output_size(text: str) -> int:
    with suppress(ValueError, OverflowError):
        if re.fullmatch(_SIZE, text) and 1000 <= (size := int(TypeAdapter(ByteSize).validate_python(text))) < 2**60:
            return size
    raise ValueError(f"must be a size of at least 1kB, like 500MB or 2GiB, not {quoted(text)}.")


_SIZE = r"^[0-9]+(\.[0-9]+)? ?([kKmMgGtT]i?[bB]?|B)?$"
OutputSize = Annotated[int, *from_text(_output_size, {"type": ["integer", "string"], "pattern": _SIZE})]
"""In bytes."""


class ClassLimits(FileModel):
    max_running: Limit | None = None
    """Jobs of this class that may run at once. Default: the host's limit."""
    max_waiting: Limit | None = None
    """Jobs of this class that may wait for a slot. Default: the host's limit."""


class AgentFile(FileModel):
    """The limits of one host."""

    max_running: Limit | None = None
    """Jobs that may run at once, in all classes and none. Default: 16 plus the sum of the classes' own."""
    max_waiting: Limit | None = None
    """Jobs that may wait for a slot. Default: 100000."""
    classes: dict[ClassName, ClassLimits] = Field(default_factory=dict)
    """Named limits, which a job asks for with `exec_agent: host!class`."""
    users: OneOrMany[Text] = Field(default_factory=list)
    """The accounts that a job may ask for with `user`."""
    max_output: OutputSize | None = None
    """The most output that an attempt keeps, like 500MB. Default: 1GiB or a quarter of the disk, whichever is less."""

    def limits(self) -> dict[str, Limits]:
        classes = {name: Limits(own.max_running, own.max_waiting) for name, own in self.classes.items()}
        return {NO_CLASS: Limits(self.max_running, self.max_waiting)} | classes
