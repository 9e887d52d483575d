"""What an agent keeps of its file, once that has been checked."""

from typing import NamedTuple

from jobnet.model.admission import HostLimits


class HostConfig(NamedTuple):
    limits: HostLimits
    users: list[str]
    max_output: int | None
