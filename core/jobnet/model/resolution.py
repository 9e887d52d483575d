"""Where and how a job runs: what it inherits from its jobnets, with variables replaced."""

import glob
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass

from jobnet.model.jp1 import with_jp1_variables
from jobnet.model.nodes import Node
from jobnet.model.placement import Placement, is_class_name, parse_exec_agent
from jobnet.model.plan import Plan, Step
from jobnet.model.records import RunRecord
from jobnet.model.schedule import FILE_VARIABLE
from jobnet.model.states import Reason
from jobnet.model.variables import has_host_value, host_value, substitute, with_raw_bytes, without_host_values
from jobnet.text import quoted

NOT_YET_KNOWN = "unknown.until.it.runs"
"""Stands for a value that only the run settles. It is a valid name for a host and for a class."""


class CannotStart(Exception):
    """The job fails to start, whatever its host would say."""

    def __init__(self, reason: Reason, message: str, placement: Placement | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.placement = placement


@dataclass(slots=True)
class ResolvedJob:
    placement: Placement
    env: dict[str, str]
    workdir: str
    user: str
    awaited: str
    """The file, pattern or jobnet of its `wait_for`."""


def settable_names(root: Step, declared: Mapping[str, str]) -> list[str]:
    """What `--set` may name: the root's `vars`, and those of included files that no `with` sets."""
    included = [name for step in root.walk() for file in step.included_vars for name in file.defaults]
    return list(dict.fromkeys([*declared, *included]))


def lacks_its_file(plan: Plan) -> bool:
    """Whether it is a jobnet that starts on files, and `--set` has named none."""
    return plan.vars.get(FILE_VARIABLE) == ""


def values_before_a_run(plan: Plan) -> dict[str, str]:
    """The `values` for `resolve`, as far as the plan alone settles them."""
    outputs = [name for step in plan.root.walk() for name in step.outputs]
    file = [FILE_VARIABLE] if lacks_its_file(plan) else []
    return plan.vars | dict.fromkeys([*outputs, *file, "JOBNET_DATE", "JOBNET_RUN"], NOT_YET_KNOWN)


def resolve_in_run(job: Node, run: RunRecord, values: dict[str, str]) -> ResolvedJob:
    """`resolve`, with the variables that a real run adds."""
    values = values | {"JOBNET_DATE": run.date, "JOBNET_RUN": run.id}
    if not values.get(FILE_VARIABLE) and run.file:
        values[FILE_VARIABLE] = with_raw_bytes(run.file.decode(errors="surrogateescape"))
    elif values.get(FILE_VARIABLE) == "":
        raise CannotStart(Reason.SPAWN_ERROR, f"The run has no file. Rerun it with --set {FILE_VARIABLE}=PATH.")
    resolved = resolve(job, run.local_host, values)
    try:
        resolved.env = with_jp1_variables(resolved.env, job.path, run)
    except ValueError as error:
        raise CannotStart(Reason.SPAWN_ERROR, str(error)) from None
    return resolved


def resolve(job: Node, local_host: str, values: Mapping[str, str]) -> ResolvedJob:
    """`values` are the run's variables and the outputs that reach the job. `with` and `env` beat them."""
    try:
        resolved, classed_jobnet = _inherit(job, local_host, dict(values))
    except ValueError as error:
        raise CannotStart(Reason.SPAWN_ERROR, str(error)) from None
    if classed_jobnet is not None:
        raise CannotStart(
            Reason.CLASS_ON_JOBNET,
            f"The `exec_agent` of jobnet {quoted(classed_jobnet.label)} names a "
            "class, which only a job's may. Move the class to its jobs.",
            resolved.placement,
        )
    name = resolved.placement.class_name
    if name and not is_class_name(name):
        raise CannotStart(
            Reason.UNKNOWN_CLASS,
            f"No host can define class {quoted(name)}: a class name is printable ASCII, "
            "without space, !, \\, [ or ]. Rename it.",
            resolved.placement,
        )
    return resolved


def _inherit(job: Node, local_host: str, env: dict[str, str]) -> tuple[ResolvedJob, Node | None]:
    """What the job inherits, and the jobnet above the job that wrongly names a class."""
    placement, workdir, user, classed_jobnet = None, "", "", None
    for node in job.lineage():
        if node.kind == "for_each":
            continue
        step = node.step
        if node.item is not None:
            env["JOBNET_ITEM"] = with_raw_bytes(node.item) if step.items_from else node.item
        for file in step.included_vars:
            env = file.defaults | env | {name: substitute(text, env) for name, text in file.given.items()}
        if step.env:
            env |= {name: _env_value(name, text, env) for name, text in step.env.items()}
        if step.workdir:
            workdir = substitute(step.workdir, env)
        user = step.user or user
        if step.exec_agent and any(named := parse_exec_agent(_for_manager(step.exec_agent, env))):
            placement = named if named.host else Placement(local_host, named.class_name)
            if named.class_name and node is not job:
                classed_jobnet = node
    awaited = "" if job.step.command else _awaited(job, env)
    return ResolvedJob(placement or Placement(local_host), env, workdir, user, awaited), classed_jobnet


def _awaited(job: Node, env: dict[str, str]) -> str:
    """In a pattern, a name that only the run has found stands for itself, whatever characters it has."""
    if not job.step.wait_glob:
        return substitute(job.step.wait_file, env) or _for_manager(job.step.wait_jobnet, env)
    copies = [node for node in job.lineage() if node.is_copy]
    found = [FILE_VARIABLE, *(["JOBNET_ITEM"] if copies and copies[-1].step.items_from else [])]
    pattern = substitute(job.step.wait_glob, env | {name: glob.escape(env[name]) for name in found if name in env})
    if not pattern:
        raise ValueError(f"Its `glob`, {quoted(job.step.wait_glob)}, comes to nothing. Give the variable a value.")
    return pattern


def _env_value(name: str, text: str, outer: dict[str, str]) -> str:
    """A value that names its own variable gets the one that it hides, which in the last resort is the host's."""
    return substitute(text, ChainMap(outer, {name: host_value(name)})) if "${" in text else text


def _for_manager(text: str, env: Mapping[str, str]) -> str:
    """Replace the variables in a text that is read before any host has the job."""
    if has_host_value(value := substitute(text, env)):
        raise ValueError(
            f"{quoted(without_host_values(value))} needs a host's own variable before the job is on a host. "
            "Give it a value in `vars`."
        )
    return value
