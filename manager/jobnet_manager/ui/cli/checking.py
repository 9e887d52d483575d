"""`jobnet check` and `jobnet schema`, which need no broker."""

import json as json_module
from collections import defaultdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from jobnet.client.routes import Route, routes
from jobnet.command_line import warn
from jobnet.errors import InputError
from jobnet.model.admission import empty_loads
from jobnet.model.plan import Plan
from jobnet.text import counted, listed, quoted, suggestion
from jobnet_manager.ui.cli import options
from jobnet_manager.ui.cli.options import Cluster, File, Json, Set, print_json

if TYPE_CHECKING:
    from jobnet.files.cluster_file import ClusterFile

commands = typer.Typer()
_LOCAL = "(local)"
_MOST_ROUTES = 200


@commands.command()
def check(file: File, cluster: Cluster = None, set_: Set = None, json: Json = False) -> None:
    """Check a jobnet, and show where each job goes.

    Exits 1 if a job is certain to fail to start, and 2 if the file has errors.
    """
    from jobnet.files.cluster_file import ClusterFile
    from jobnet.files.compiler import load_jobnet
    from jobnet.files.validation import load

    jobnet = load_jobnet(file, options.variables(set_))
    plan, hosts = jobnet.plan, load(ClusterFile, cluster) if cluster else None
    if hosts:
        jobnet.require_channels(hosts.channels, str(file))
    found, failing = _routes_and_failures(plan, hosts)
    for warning in jobnet.warnings:
        warn(warning)
    if json:
        answer = {"routes": [*map(_as_json, found)], "failures": [*map(_as_json, failing)], "warnings": jobnet.warnings}
        print_json({"name": plan.name, "job_count": plan.root.job_count(), **answer})
    else:
        _show(plan, found, failing)
    raise typer.Exit(1 if failing else 0)


@commands.command()
def schema(
    kind: Annotated[
        Literal["jobnet", "agent", "cluster", "manager"], typer.Argument(help="The kind of file.")
    ] = "jobnet",
) -> None:
    """Print the JSON Schema of a kind of file, for editors."""
    from jobnet.files.agent_file import AgentFile
    from jobnet.files.cluster_file import ClusterFile
    from jobnet.files.jobnet_file import JobnetFile
    from jobnet.files.manager_file import ManagerFile
    from jobnet.files.validation import FileModel

    models: dict[str, type[FileModel]] = {
        "jobnet": JobnetFile,
        "agent": AgentFile,
        "cluster": ClusterFile,
        "manager": ManagerFile,
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json_module.dumps(dialect | models[kind].model_json_schema(), indent=2))


def _routes_and_failures(plan: Plan, cluster: "ClusterFile | None") -> tuple[list[Route], list[Route]]:
    """Every route, and those whose jobs cannot start."""
    from jobnet_manager.tools.simulation.overflows import overflows

    if cluster is None:
        found = list(routes(plan, _LOCAL, None))
        return found, [route for route in found if route.problem]
    for name in {step.uses for step in plan.root.walk() if step.uses} - cluster.resources.keys():
        fix = suggestion(name, cluster.resources) or " Add it to `resources`."
        raise InputError(f"The cluster defines no resource {quoted(name)}.{fix}")
    loads = {name: empty_loads(host.limits()) for name, host in cluster.hosts.items()}
    found = list(routes(plan, cluster.local_host, loads))
    return found, [*(route for route in found if route.problem), *overflows(plan, cluster.local_host, loads)]


def _as_json(route: Route) -> dict[str, object]:
    host, class_name = route.placement or (None, None)
    where = {"host": None if host == _LOCAL else host, "class": class_name or None}
    return {"path": route.job.path, "jobs": route.jobs, **where, "reason": route.reason, "message": route.problem}


def _show(plan: Plan, found: list[Route], failing: list[Route]) -> None:
    from jobnet_manager.ui.terminal.screen import columns, plain, show

    rows = [[_name(route), str(route.placement or _nowhere(route))] for route in found[:_MOST_ROUTES]]
    lines = columns(["JOB", "GOES TO"], rows)
    if len(found) > _MOST_ROUTES:
        lines.append(plain(f"And {len(found) - _MOST_ROUTES:,} more, which --json lists.", "dim"))
    by_problem = defaultdict[str, list[str]](list)
    for route in failing:
        by_problem[f"({route.reason}). {route.problem}"].append(_name(route))
    lines += (plain(f"{listed(names)} will fail to start {problem}", "red") for problem, names in by_problem.items())
    if not failing:
        lines.append(plain(f"{plan.name} is valid: {counted(plan.root.job_count(), 'job')}.", "green"))
    show(lines)


def _name(route: Route) -> str:
    """The copies of a `for_each` that share a route are `shard[*] x16`."""
    return route.job.path if route.jobs == 1 else f"{route.pattern} x{route.jobs:,}"


def _nowhere(route: Route) -> str:
    return "(waits in the manager)" if route.job.step.wait_jobnet else "(decided as it runs)"
