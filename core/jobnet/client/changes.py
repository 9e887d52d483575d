"""What a rerun is to change in its run's definition."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from jobnet.log import log
from jobnet.model.plan import Plan


class Changes(Struct):
    """It takes `latest` or `plan`, and `variables` with either or alone. It is false if it asks for nothing."""

    latest: bool = False
    plan: Plan | None = None
    source: str = ""
    """The file that `plan` was read from, for the history."""
    variables: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self.latest or self.plan or self.variables)


def read_changes(latest: bool, file: str | os.PathLike[str] | None, variables: Mapping[str, str]) -> Changes:
    """Any file is read and checked here, on the caller's machine."""
    changes = Changes(latest, variables=dict(variables))
    if file is not None:
        from jobnet.files.compiler import load_jobnet  # Not above: pydantic would slow every other command.

        jobnet = load_jobnet(Path(file), variables)
        for warning in jobnet.warnings:
            log.warning("%s", warning)
        changes.plan, changes.source = jobnet.plan, os.fspath(file)
    return changes
