"""The part of a deploy that is done where the files are: reading them, and finding their project and git commit."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from jobnet.client.deploy_status import DeployReport
from jobnet.client.git import commit_of
from jobnet.client.operations import Operations
from jobnet.errors import InputError
from jobnet.model.deploys import Definition, Deploy
from jobnet.text import printable

if TYPE_CHECKING:
    from jobnet.files.compiler import Jobnet


class Options(NamedTuple):
    """What `deploy` and `schedule add` both take."""

    project: str | None
    variables: Mapping[str, str] | None
    unset: tuple[str, ...]
    dry_run: bool = False


def deploy_folder(operations: Operations, folder: Path, options: Options, prune: bool) -> DeployReport:
    from jobnet.files.folder import load_folder  # Not above: pydantic would slow every other command.

    if folder.is_file():
        raise InputError(printable(f"{folder} is a file. Name its folder, or store it with `jobnet schedule add`."))
    jobnets = load_folder(folder, options.variables)
    # A folder's name is too easily someone else's project to remove that project's schedules on its word.
    project = options.project if prune else _project(options, folder)
    request = Deploy([], project, options.unset, prune, options.dry_run, commit_of(folder, _paths(jobnets)))
    return deploy_jobnets(operations, jobnets, request)


def deploy_file(operations: Operations, file: Path, options: Options) -> DeployReport:
    from jobnet.files.compiler import load_jobnet

    jobnets = [load_jobnet(file, options.variables)]
    request = Deploy([], options.project, options.unset, dry_run=options.dry_run)
    if file.is_file() and file.parent != Path("/dev"):  # Piped text has no folder.
        request.project, request.commit = _project(options, file.parent), commit_of(file.parent, _paths(jobnets))
    return deploy_jobnets(operations, jobnets, request)


def deploy_jobnets(operations: Operations, jobnets: "Sequence[Jobnet]", request: Deploy) -> DeployReport:
    """Carry out the request with these jobnets as its definitions."""
    if (channels := operations.schedules.channels()) is not None:
        for jobnet in jobnets:
            jobnet.require_channels(channels, jobnet.source)
    report = operations.deploys.deploy(replace(request, definitions=[*map(_definition, jobnets)]))
    report.warnings[:0] = dict.fromkeys(warning for jobnet in jobnets for warning in jobnet.warnings)
    return report


def _definition(jobnet: "Jobnet") -> Definition:
    files = {printable(path): text for path, text in jobnet.sources.items()}  # A file's name need not be UTF-8.
    return Definition(jobnet.plan, jobnet.rule, files, jobnet.overrides)


def _project(options: Options, folder: Path) -> str | None:
    return project_of_folder(folder) if options.project is None else options.project


def project_of_folder(folder: Path) -> str | None:
    """Links are not followed, so `current` stays one project whichever release it points to."""
    return Path(os.path.normpath(folder.absolute())).name or None


def _paths(jobnets: "Sequence[Jobnet]") -> set[Path]:
    return {Path(jobnet.source).parent / path for jobnet in jobnets for path in jobnet.sources}
