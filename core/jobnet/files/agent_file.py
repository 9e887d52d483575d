"""The keys of an agent's file: the host's limits, its classes, and the accounts and secrets that jobs may use."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import ByteSize, Field, TypeAdapter, field_validator

from jobnet.files.fields import ClassName, FixedText, Limit, OneOrMany, ProjectName, Text, VariableName, from_text
from jobnet.files.validation import FileModel, ForProjects
from jobnet.model.admission import Limits
from jobnet.model.placement import NO_CLASS
from jobnet.model.secret_files import SecretFile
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


class SecretKeys(ForProjects):
    file: FixedText
    """The file on this host that holds the value. A relative path counts from this file's folder."""
    projects: OneOrMany[ProjectName] | None = None
    """Those whose jobs may ask for it. Default: all that are not confined."""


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
    secrets: dict[VariableName, SecretKeys] = Field(default_factory=dict)
    """What a job may ask for with `secrets`, by the name of the variable that it gets."""
    max_output: OutputSize | None = None
    """The most output that an attempt keeps, like 500MB. Default: 1GiB or a quarter of the disk, whichever is less."""

    @field_validator("secrets", mode="before")
    @classmethod
    def _no_value_in_place(cls, secrets: Any) -> Any:
        """This runs before the other checks, whose messages would quote a value that was typed here."""
        if not isinstance(secrets, dict) or not all(isinstance(keys, dict) for keys in secrets.values()):
            raise ValueError("needs `NAME: {file: PATH}` for each secret. A value itself goes in that file.")
        return secrets

    def secret_files(self, source: Path) -> dict[str, SecretFile]:
        """`source` is the file that these keys are from."""
        return {
            name: SecretFile(
                str(source.absolute().parent / os.path.expanduser(own.file)),  # noqa: PTH111 (pathlib's may raise)
                None if own.projects is None else tuple(own.projects),
            )
            for name, own in self.secrets.items()
        }

    def limits(self) -> dict[str, Limits]:
        classes = {name: Limits(own.max_running, own.max_waiting) for name, own in self.classes.items()}
        return {NO_CLASS: Limits(self.max_running, self.max_waiting)} | classes
