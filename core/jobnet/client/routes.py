"""Where a jobnet's jobs will go, and which cannot start there, as far as can be told before it runs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from jobnet.model.admission import Host, Load, refusing_limit
from jobnet.model.placement import Placement
from jobnet.model.plan import Node, Plan
from jobnet.model.resolution import CannotStart, resolve
from jobnet.model.states import Reason
from jobnet.text import quoted

Cluster = Mapping[str, Mapping[str, Load]]
"""Each host's limits, by class."""
_DECIDED_TOGETHER = 1000
_NOT_YET_KNOWN = "unknown.until.it.runs"


class Route(NamedTuple):
    job: Node
    """The first of those that it stands for."""
    jobs: int
    placement: Placement | None
    """None if an earlier job's output decides, or if it runs on no host."""
    reason: Reason | None = None
    problem: str | None = None

    @property
    def pattern(self) -> str:
        """Its job's path, with `*` for each item that it stands for together with the others."""
        path = ""
        for node in self.job.lineage()[1:]:
            path += f"[{node.item if _hosts_may_differ(node) else '*'}]" if node.is_copy else f"/{node.step.name}"
        return path[1:]


def routes(plan: Plan, local_host: str, cluster: Cluster | None) -> Iterator[Route]:
    """In file order. The copies of a `for_each` share a route unless their hosts may differ."""
    values = _values(plan)
    for job, count in _representatives(Node(plan.root), 1):
        yield _route(job, count, local_host, values, cluster)


def overflows(plan: Plan, local_host: str, cluster: Cluster) -> Iterator[Route]:
    """Jobs that become ready together and do not all fit, even on idle hosts."""
    values, cohorts = _values(plan), defaultdict[object, list[Node]](list)
    _gather_cohorts(Node(plan.root), None, cohorts)
    for jobs in cohorts.values():
        hosts: dict[str, Host] = {}
        for job in jobs:
            route = _route(job, 1, local_host, values, cluster)
            if not route.placement or route.problem:
                continue
            name, class_name = route.placement
            if name not in hosts:
                hosts[name] = Host(
                    {own: Load(load.max_running, load.max_waiting) for own, load in cluster[name].items()}
                )
            verdict, retry = hosts[name].arrive(job.path, class_name), job.step.retry
            if isinstance(verdict, Reason) and not (retry and retry.times and "failed_to_start" in retry.on):
                full = refusing_limit(route.placement, verdict)
                load = cluster[name][full.class_name]
                problem = f"{full} takes {load.max_running} running and {load.max_waiting} waiting. Raise max_waiting."
                yield route._replace(reason=verdict, problem=problem)


def _values(plan: Plan) -> dict[str, str]:
    outputs = {name: _NOT_YET_KNOWN for step in plan.root.walk() for name in step.outputs}
    return plan.vars | outputs | dict.fromkeys(("JOBNET_DATE", "JOBNET_RUN"), _NOT_YET_KNOWN)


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


def _route(job: Node, count: int, local_host: str, values: Mapping[str, str], cluster: Cluster | None) -> Route:
    try:
        placement = resolve(job, local_host, values).placement
    except CannotStart as refusal:
        return Route(job, count, refusal.placement, refusal.reason, str(refusal))
    host, class_name = placement
    if job.step.wait_jobnet or _NOT_YET_KNOWN in str(placement):
        return Route(job, count, None)
    if cluster is not None and host not in cluster:
        return Route(job, count, placement, Reason.HOST_UNREACHABLE, f"The cluster has no host {host}.")
    if cluster is not None and class_name not in cluster[host] and job.step.command:
        return Route(job, count, placement, Reason.UNKNOWN_CLASS, f"{host} defines no class {quoted(class_name)}.")
    return Route(job, count, placement)


def _gather_cohorts(node: Node, cohort: object, cohorts: dict[object, list[Node]]) -> None:
    """Units that wait for exactly the same thing become ready together, and so do the first jobs inside them."""
    if node.kind == "job":
        if node.step.command and not node.step.uses and len(cohorts[cohort]) < _DECIDED_TOGETHER:
            cohorts[cohort].append(node)
        return
    for position, child in enumerate(node.expand()):
        if (node.max_parallel and position >= node.max_parallel) or (child.step.hold and not child.is_copy):
            own: object = child.index
        elif child.after:
            turn = position if node.max_parallel else None
            own = node.index, frozenset(child.after), child.when, child.step.when_codes, turn
        else:
            own = cohort
        _gather_cohorts(child, own, cohorts)
