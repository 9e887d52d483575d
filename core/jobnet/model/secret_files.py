"""Which jobs may have which of a host's secrets. Only names and paths are here: a value is read by its job alone."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from jobnet.model.states import Reason
from jobnet.text import quoted, suggestion


class SecretFile(NamedTuple):
    path: str
    projects: tuple[str, ...] | None
    """Those whose jobs may ask for it. None means all that are not confined."""

    def is_for(self, project: str, is_confined: bool) -> bool:
        return not is_confined if self.projects is None else project in self.projects


def refuse_secrets(
    names: Iterable[str], files: Mapping[str, SecretFile], project: str, is_confined: bool
) -> tuple[Reason, str] | None:
    """Why a job that asks for these secrets fails to start on a host with these files, if it does."""
    for name in names:
        if name not in files:
            usable = [other for other, file in files.items() if file.is_for(project, is_confined)]
            fix = suggestion(name, usable) or " Add it to that agent's `secrets`."
            return Reason.SPAWN_ERROR, f"Its host has no secret {quoted(name)}.{fix}"
        if not files[name].is_for(project, is_confined):
            fix = "Add that to the secret's `projects` in the agent's file."
            return Reason.NOT_ALLOWED, f"The secret {quoted(name)} is not for the project {quoted(project)}. {fix}"
    return None
