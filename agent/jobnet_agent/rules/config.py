"""What an agent keeps of its file, once that has been checked."""

from collections.abc import Mapping
from typing import NamedTuple

from jobnet.model.admission import HostLimits
from jobnet.model.secret_files import SecretFile


class HostConfig(NamedTuple):
    limits: HostLimits
    users: list[str]
    max_output: int | None
    secrets: Mapping[str, SecretFile] = {}
