"""Projects, and the one rule for which of them owns a jobnet's name."""

from jobnet.errors import Forbidden, InputError
from jobnet.model.access import Caller
from jobnet.text import listed, printable, quoted

DEFAULT_PROJECT = "default"


def project_for(name: str, owner: str, asked: str | None) -> str:
    """The project in which a jobnet is stored or run. Raises if the name is another project's.

    `owner` is the project of the schedule with this name: empty if there is none, or if it predates projects.
    `asked` is the project that the caller names, if any.
    """
    if asked is None:
        return owner or DEFAULT_PROJECT
    require_project_name(asked)
    if owner and owner != asked:
        raise InputError(
            f"{quoted(name)} belongs to the project {quoted(owner)}, not to {quoted(asked)}. "
            f"Give this jobnet another name or, if it is the same one, pass --project {quoted(owner)}."
        )
    return asked


def project_within(caller: Caller, name: str, owner: str | None, asked: str | None) -> str:
    """The project that a limited caller means. `owner` is the one that has the name, if any has."""
    own = caller.projects or ()
    if asked is not None and asked not in own:
        raise Forbidden(f"{caller.name} is limited to {listed(own, 10)}, not {quoted(asked)}. Name one with --project.")
    if owner is not None and owner not in own:
        raise not_available(caller, name)
    if (project := asked or owner or default_project(caller)) not in own:
        raise InputError(f"{caller.name} has the projects {listed(own, 10)}. Choose one with --project.")
    return project


def not_available(caller: Caller, name: str) -> Forbidden:
    """Names are shared by the whole cluster, so a refusal must tell that one is taken. It does not tell by whom."""
    return Forbidden(
        f"The name {quoted(name)} is not available to {caller.name}. Give this jobnet another, "
        "or ask an admin to submit or deploy it in your project."
    )


def default_project(caller: Caller) -> str:
    """Where a new name goes if the caller names no project."""
    return caller.projects[0] if caller.projects and len(caller.projects) == 1 else DEFAULT_PROJECT


def require_project_name(project: str) -> None:
    """Any folder's name will do, short of one that a terminal would obey."""
    if not 0 < len(project) <= 255 or "/" in project or printable(project) != project:
        raise InputError(
            f"{quoted(project)} cannot be a project's name, which is 1 to 255 characters with no / or control "
            "character. Pass another with --project."
        )
