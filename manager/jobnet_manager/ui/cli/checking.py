"""`jobnet check` and `jobnet schema`, which need no broker."""

import json as json_module
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import typer

from jobnet.client.deploying import project_of_folder
from jobnet.client.routes import Route, routes
from jobnet.command_line import warn
from jobnet.errors import InputError
from jobnet.model.admission import empty_loads
from jobnet.model.circles import jobnet_waits
from jobnet.model.confinement import Allowance
from jobnet.model.plan import Plan
from jobnet.model.projects import DEFAULT_PROJECT
from jobnet.model.resolution import NOT_YET_KNOWN
from jobnet.text import counted, listed, quoted, suggestion
from jobnet_manager.ui.assignments import variables_with_file
from jobnet_manager.ui.cli.deploying import Vars
from jobnet_manager.ui.cli.options import Cluster, Json, Set, print_json
from jobnet_manager.ui.cli.project_option import TriedProject

if TYPE_CHECKING:
    from jobnet.files.cluster_file import ClusterFile
    from jobnet.files.compiler import Jobnet

commands = typer.Typer()
_LOCAL = "(local)"
_MOST_ROUTES = 200


class _Checked(NamedTuple):
    jobnet: "Jobnet"
    routes: list[Route]
    failing: list[Route]
    """Those whose jobs cannot start."""


@commands.command()
def check(
    file: Annotated[Path, typer.Argument(metavar="FILE|DIR", help="A jobnet, or a folder of them.")],
    cluster: Cluster = None,
    project: TriedProject = None,
    set_: Set = None,
    vars_: Vars = None,
    json: Json = False,
) -> None:
    """Check a jobnet and show where each job goes, or check a folder as `deploy` does.

    Exits 1 if a job is certain to fail to start, and 2 if a file has errors.
    """
    from jobnet.files.cluster_file import ClusterFile
    from jobnet.files.compiler import load_jobnet
    from jobnet.files.folder import load_folder
    from jobnet.files.validation import load

    values, is_folder = variables_with_file(set_, vars_), file.is_dir()
    jobnets = load_folder(file, values) if is_folder else [load_jobnet(file, values)]
    hosts = load(ClusterFile, cluster) if cluster else None
    project = project or (project_of_folder(file) if is_folder else None) or DEFAULT_PROJECT
    allowance = hosts.allowance(project, cluster) if hosts and cluster else Allowance()
    checked = [_check(jobnet, hosts, allowance) for jobnet in jobnets]
    warnings = list(dict.fromkeys(warning for jobnet in jobnets for warning in jobnet.warnings))
    warnings += _awaited_elsewhere(jobnets) if is_folder else []
    for warning in warnings:
        warn(warning)
    if json:
        answers = [*map(_answer, checked)]
        print_json({"jobnets": answers, "warnings": warnings} if is_folder else answers[0])
    elif is_folder:
        _show_folder(checked)
    else:
        _show(checked[0])
    raise typer.Exit(1 if any(own.failing for own in checked) else 0)


@commands.command()
def schema(
    kind: Annotated[
        Literal["jobnet", "included", "agent", "cluster", "manager", "web"], typer.Argument(help="The kind of file.")
    ] = "jobnet",
) -> None:
    """Print the JSON Schema of a kind of file, for editors."""
    from jobnet.files.agent_file import AgentFile
    from jobnet.files.cluster_file import ClusterFile
    from jobnet.files.jobnet_file import IncludedFile, JobnetFile
    from jobnet.files.manager_file import ManagerFile
    from jobnet.files.validation import FileModel
    from jobnet.files.web_file import WebFile

    models: dict[str, type[FileModel]] = {
        "jobnet": JobnetFile,
        "included": IncludedFile,
        "agent": AgentFile,
        "cluster": ClusterFile,
        "manager": ManagerFile,
        "web": WebFile,
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json_module.dumps(dialect | models[kind].model_json_schema(), indent=2))


def _check(jobnet: "Jobnet", cluster: "ClusterFile | None", allowance: Allowance) -> _Checked:
    from jobnet_manager.tools.simulation.overflows import overflows

    plan = jobnet.plan
    if cluster is None:
        found = list(routes(plan, _LOCAL, None))
        return _Checked(jobnet, found, [route for route in found if route.problem])
    jobnet.require_channels(cluster.channels, jobnet.source)
    for name in {step.uses for step in plan.root.walk() if step.uses} - cluster.resources.keys():
        fix = suggestion(name, cluster.resources) or " Add it to `resources`."
        raise InputError(f"{jobnet.source}: The cluster defines no resource {quoted(name)}.{fix}")
    if (
        jobnet.rule
        and (watch := jobnet.rule.on_file)
        and (message := _about_watch(watch.host, plan, cluster, allowance))
    ):
        raise InputError(jobnet.located(jobnet.document.line_of("schedule", "on_file", "host"), message))
    loads = {name: empty_loads(host.limits()) for name, host in cluster.hosts.items()}
    found = list(routes(plan, cluster.local_host, loads, cluster.groups, allowance))
    failing = [*(route for route in found if route.problem), *overflows(plan, cluster.local_host, loads)]
    return _Checked(jobnet, found, failing)


def _about_watch(host: str, plan: Plan, cluster: "ClusterFile", allowance: Allowance) -> str:
    """Why the jobnet cannot watch for files on this host, or nothing."""
    if host not in cluster.hosts:
        what = "a host group" if host in cluster.groups else "not in the cluster"
        return f"`host` is {host}, which is {what}. Name one of its `hosts`."
    return allowance.confinement.refusal(allowance.project, host, plan.root.user) if allowance.confinement else ""


def _awaited_elsewhere(jobnets: "list[Jobnet]") -> list[str]:
    """Only a deploy can tell whether these are another folder's, or misspelt."""
    names, warnings = {jobnet.plan.name for jobnet in jobnets}, dict[str, str]()
    for jobnet in jobnets:
        for wait in jobnet_waits(jobnet.plan):
            if wait.awaited not in names and wait.awaited not in warnings and NOT_YET_KNOWN not in wait.awaited:
                message = f"{quoted(wait.awaited)} is awaited, and is not in this folder."
                warnings[wait.awaited] = jobnet.located(jobnet.line_of(wait.job, "wait_for"), message)
    return list(warnings.values())


def _answer(checked: _Checked) -> dict[str, object]:
    plan = checked.jobnet.plan
    return {
        "name": plan.name,
        "job_count": plan.root.job_count(),
        "routes": [*map(_as_json, checked.routes)],
        "failures": [*map(_as_json, checked.failing)],
        "warnings": checked.jobnet.warnings,
    }


def _as_json(route: Route) -> dict[str, object]:
    host, class_name = route.placement or (None, None)
    where = {"host": None if host == _LOCAL else host, "class": class_name or None, "members": route.members or None}
    return {"path": route.job.pattern, "jobs": route.jobs, **where, "reason": route.reason, "message": route.problem}


def _show(checked: _Checked) -> None:
    from jobnet_manager.ui.terminal.screen import columns, plain, show

    plan, found, failing = checked.jobnet.plan, checked.routes, checked.failing
    rows = [[_name(route), _where(route)] for route in found[:_MOST_ROUTES]]
    lines = columns(["JOB", "GOES TO"], rows)
    if len(found) > _MOST_ROUTES:
        lines.append(plain(f"And {len(found) - _MOST_ROUTES:,} more, which --json lists.", "dim"))
    lines += (plain(words, "red") for words in _failures(failing))
    if not failing:
        lines.append(plain(f"{plan.name} is valid: {counted(plan.root.job_count(), 'job')}.", "green"))
    show(lines)


def _show_folder(checked: list[_Checked]) -> None:
    from jobnet_manager.ui.terminal.screen import columns, plain, show

    jobnets = [own.jobnet for own in checked]
    rows = (
        [own.plan.name, f"{own.plan.root.job_count():,}", str(own.rule or "on demand"), own.source] for own in jobnets
    )
    failures = [plain(f"{own.jobnet.source}: {words}", "red") for own in checked for words in _failures(own.failing)]
    valid = plain(f"{counted(len(checked), 'jobnet')} checked, with no errors.", "green")
    show([*columns(["NAME", "JOBS", "RULE", "FILE"], rows), *(failures or [valid])])


def _failures(failing: list[Route]) -> list[str]:
    by_problem = defaultdict[str, list[str]](list)
    for route in failing:
        by_problem[f"({route.reason}). {route.problem}"].append(_name(route))
    return [f"{listed(names)} will fail to start {problem}" for problem, names in by_problem.items()]


def _name(route: Route) -> str:
    """The copies of a `for_each` that share a route are `shard[*] x16`."""
    return route.job.pattern if route.jobs == 1 else f"{route.pattern} x{route.jobs:,}"


def _where(route: Route) -> str:
    if route.placement:
        return f"{route.placement} (one of {listed(route.members)})" if route.members else str(route.placement)
    return "(waits in the manager)" if route.job.step.wait_jobnet else "(decided as it runs)"
