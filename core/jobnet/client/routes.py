"""Where a jobnet's jobs will go, and which cannot start there, as far as can be told before it runs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from jobnet.model.admission import Load
from jobnet.model.confinement import Allowance
from jobnet.model.host_groups import name_clash
from jobnet.model.nodes import Node
from jobnet.model.placement import Placement
from jobnet.model.plan import Plan
from jobnet.model.records import ManagerSettings
from jobnet.model.resolution import NOT_YET_KNOWN, CannotStart, ResolvedJob, resolve, values_before_a_run
from jobnet.model.states import Reason
from jobnet.model.trees import sample_tree
from jobnet.text import quoted

Cluster = Mapping[str, Mapping[str, Load]]
"""Each host's limits, by class."""
_ANY = Allowance()


class Route(NamedTuple):
    """Where one job goes, or all the copies of a `for_each` that go the same way."""

    job: Node
    """The first of the jobs that take this route."""
    jobs: int
    placement: Placement | None
    """None if an earlier job's output decides, or if the job runs on no host."""
    reason: Reason | None = None
    problem: str | None = None
    members: Sequence[str] = ()
    """Of the host group that the placement names, if it names one."""

    @property
    def pattern(self) -> str:
        """The job's path, with `*` in place of the item wherever all copies take this route."""
        path = ""
        for node in self.job.lineage()[1:]:
            item = node.item if _hosts_may_differ(node) and not node.step.items_from else "*"
            path += f"[{item}]" if node.is_copy else f"/{node.step.name}"
        return path[1:]


def routes(
    plan: Plan,
    local_host: str,
    cluster: Cluster | None,
    groups: Mapping[str, Sequence[str]] = {},
    allowance: Allowance = _ANY,
) -> Iterator[Route]:
    """The plan's routes, in file order. The copies of a `for_each` share a route unless their hosts may differ."""
    values = values_before_a_run(plan)
    for job, count in _representatives(sample_tree(plan), 1):
        yield _route(job, count, local_host, values, cluster, groups, allowance)


def routes_under(settings: ManagerSettings | None, plan: Plan, project: str, cluster: Cluster) -> Iterator[Route]:
    """`routes` in a real cluster, which has no settings until a manager has led."""
    settings = settings or ManagerSettings("")
    allowance = Allowance(project, settings.projects.get(project))
    return routes(plan, settings.local_host, cluster, settings.host_groups, allowance)


def _representatives(node: Node, count: int) -> Iterator[tuple[Node, int]]:
    if node.kind == "job":
        yield node, count
    elif node.kind == "for_each" and not _hosts_may_differ(node):
        yield from _representatives(next(node.expand()), count * node.child_count())
    else:
        for child in node.expand():
            yield from _representatives(child, count)


def _hosts_may_differ(copies: Node) -> bool:
    return any("${" in step.exec_agent for step in copies.step.walk())


def _route(
    job: Node,
    count: int,
    local_host: str,
    values: Mapping[str, str],
    cluster: Cluster | None,
    groups: Mapping[str, Sequence[str]],
    allowance: Allowance,
) -> Route:
    try:
        resolved = resolve(job, local_host, values)
    except CannotStart as refusal:
        return Route(job, count, refusal.placement, refusal.reason, str(refusal))
    host, class_name = placement = resolved.placement
    if job.step.wait_jobnet:
        return Route(job, count, None)
    known = None if NOT_YET_KNOWN in str(placement) else placement
    if problem := _forbidden(job, resolved, groups.get(host, ()), allowance):
        return Route(job, count, known, *problem, groups.get(host, ()))
    if not known:
        return Route(job, count, None)
    if cluster is not None and (members := groups.get(host)):
        return Route(job, count, placement, *_group_problem(job, placement, members, cluster), members)
    if cluster is not None and host not in cluster:
        return Route(job, count, placement, Reason.HOST_UNREACHABLE, f"The cluster has no host {host}.")
    if cluster is not None and class_name not in cluster[host] and job.step.command:
        return Route(job, count, placement, Reason.UNKNOWN_CLASS, f"{host} defines no class {quoted(class_name)}.")
    return Route(job, count, placement)


def _forbidden(
    job: Node, resolved: ResolvedJob, members: Sequence[str], allowance: Allowance
) -> tuple[Reason, str] | None:
    """A group's job may go to any member, so each needs its secrets."""
    host = None if NOT_YET_KNOWN in resolved.placement.host else resolved.placement.host
    confinement = allowance.confinement
    if confinement and (refusal := confinement.refusal(allowance.project, host, resolved.user, job.step.nice)):
        return Reason.NOT_ALLOWED, refusal
    for each in members or [resolved.placement.host]:
        if problem := allowance.refuse_secrets(job.step.secrets, each):
            return problem[0], f"On {each}: {problem[1]}"
    return None


def _group_problem(
    job: Node, placement: Placement, members: Sequence[str], cluster: Cluster
) -> tuple[Reason | None, str | None]:
    group, class_name = placement
    if group in cluster:
        return Reason.HOST_UNREACHABLE, name_clash(group)
    if not (served := [cluster[host] for host in members if host in cluster]):
        return Reason.HOST_UNREACHABLE, f"No agent has ever served a member of the group {group}."
    if job.step.command and not any(class_name in loads for loads in served):
        return Reason.UNKNOWN_CLASS, f"No member of the group {group} defines class {quoted(class_name)}."
    return None, None
