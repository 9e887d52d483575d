"""How a deploy's jobnets fit the cluster: its hosts, and the schedules that stay as they are."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from jobnet.broker.stores.deploys import DeployStore
from jobnet.client.operations.connection import Connection
from jobnet.client.routes import routes_under
from jobnet.errors import InputError
from jobnet.model.circles import find_circle, jobnet_waits
from jobnet.model.nodes import Node
from jobnet.model.placement import NO_CLASS
from jobnet.model.plan import Plan
from jobnet.model.resolution import NOT_YET_KNOWN
from jobnet.model.states import Reason
from jobnet.text import listed, printable, quoted, suggestion

_MOST_WARNINGS = 50


def check(
    connection: Connection,
    plans: Sequence[Plan],
    projects: Mapping[str, str],
    staying: set[str],
    removed: Collection[str],
) -> list[str]:
    """The warnings. Raises if the plans would close a circle of waits.

    `projects` has each plan's, by name.
    `staying` names the stored schedules that the deploy neither replaces nor removes.
    """
    store = connection.deploys
    # Any schedule may wait for one that is removed. Otherwise only those that the plans lead to matter.
    others = _read(store, staying) if removed else _awaited(store, plans, staying)
    _refuse_circles(plans, others)
    found = [*_about_hosts(connection, plans, projects), *_about_waits(plans, others, staying, removed)]
    more = [f"And {len(found) - _MOST_WARNINGS:,} more warnings."] if len(found) > _MOST_WARNINGS else []
    return [*map(printable, found[:_MOST_WARNINGS]), *more]


def _read(store: DeployStore, names: set[str]) -> dict[str, Plan]:
    return {name: own.plan for name, own in store.deployed(sorted(names)) if own.plan}


def _awaited(store: DeployStore, plans: Sequence[Plan], staying: set[str]) -> dict[str, Plan]:
    """The stored plans that these wait for, however indirectly."""
    found: dict[str, Plan] = {}
    while names := {wait.awaited for plan in plans for wait in jobnet_waits(plan) if wait.awaited not in found}:
        found |= (latest := _read(store, names & staying))
        plans = list(latest.values())
    return found


def _refuse_circles(plans: Sequence[Plan], others: dict[str, Plan]) -> None:
    """A circle that only other schedules make is not this deploy's doing, and does not stop it."""
    while circle := find_circle([*others.values(), *plans]):
        if not circle.names <= others.keys():
            stored = listed(sorted(circle.names & others.keys()), 10)
            raise InputError(f"{circle} Already stored, and not in this deploy: {stored}." if stored else str(circle))
        others = {name: plan for name, plan in others.items() if name not in circle.names}


def _about_hosts(connection: Connection, plans: Sequence[Plan], projects: Mapping[str, str]) -> Iterator[str]:
    manager, settings = connection.runs.manager()
    if not manager:
        yield "No manager is up. Nothing fires until one is."
    cluster = {own.host: {NO_CLASS: own.own_load, **own.classes} for own in connection.hosts.all()}
    affected = defaultdict[str, dict[str, None]](dict)
    for plan in plans:
        for route in routes_under(settings, plan, projects[plan.name], cluster):
            host = route.placement.host if route.placement else ""
            if host and route.reason is Reason.HOST_UNREACHABLE and not route.members:
                affected[f"No agent has ever served {host}."][plan.name] = None
            elif route.problem and (host or route.reason is Reason.NOT_ALLOWED):
                affected[route.problem][plan.name] = None
    for problem, names in affected.items():
        yield f"{problem} Unless that changes, jobs of {listed(list(names))} fail to start."


def _about_waits(
    plans: Sequence[Plan], others: dict[str, Plan], staying: set[str], removed: Collection[str]
) -> Iterator[str]:
    known = staying.union(plan.name for plan in plans)
    waiting = defaultdict[str, dict[str, None]](dict)
    for wait in (wait for plan in plans for wait in jobnet_waits(plan)):
        if wait.awaited not in known and NOT_YET_KNOWN not in wait.awaited:
            waiting[wait.awaited][wait.name] = None
        elif wait.awaited in others and not Node(others[wait.awaited].root).find_or_its_maker(wait.unit):
            yield f"{wait}, but the stored {quoted(wait.awaited)} has no such unit."
    for wait in (wait for plan in others.values() for wait in jobnet_waits(plan) if wait.awaited in removed):
        waiting[wait.awaited][wait.name] = None
    for position, (awaited, names) in enumerate(waiting.items()):
        if awaited in removed:
            yield f"{quoted(awaited)} is removed by this deploy, but is awaited by {listed(list(names))}."
        else:
            fix = (position < _MOST_WARNINGS and suggestion(awaited, known)) or " Only a submitted run ends that wait."
            yield f"{quoted(awaited)} is not a schedule, but is awaited by {listed(list(names))}.{fix}"
