"""Who may do what: a row for each operation. `guard.py` applies it, and what has no row cannot be called."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from jobnet.model.access import Caller, Role
from jobnet.text import listed


class Right(NamedTuple):
    role: Role
    """The least that may call the operation."""
    changes: bool = False
    """Whether it can change anything."""
    whole_cluster: bool = False
    """It concerns every project, so a limited caller may not call it."""
    for_deployers: Mapping[str, str] = {}
    """The arguments that choose a command or a value, each with what giving it is called."""


_SEE = Right(Role.VIEWER)
_STEER = Right(Role.OPERATOR, changes=True)
_DEPLOY = Right(Role.DEPLOYER, changes=True)
_ADMINISTER = Right(Role.ADMIN, changes=True, whole_cluster=True)

RIGHTS: dict[str, Right] = {
    "audit.find": _SEE,
    "cluster.manager": _SEE,
    "cluster.time": _SEE,
    "cluster.pause": _ADMINISTER,
    "cluster.resume": _ADMINISTER,
    "cluster.send_test_notice": _ADMINISTER,
    "dates.orders_ahead": _SEE,
    "dates.run": _STEER._replace(for_deployers={"file": "Choosing a run's file"}),
    "dates.backfill": _STEER,
    "deploys.show": _SEE,
    "deploys.deploy": _DEPLOY,
    "health.report": _SEE,
    "host_groups.all": _SEE,
    "hosts.all": _SEE,
    "hosts.get": _SEE,
    "hosts.recent_refusals": _SEE,
    "hosts.refusal_counts": _SEE,
    "hosts.issue_login": _ADMINISTER,
    "hosts.limit": _ADMINISTER,
    "hosts.retire": _ADMINISTER,
    "hosts.set_drained": _ADMINISTER,
    "jobs.find": _SEE,
    "orders.hold": _STEER,
    "orders.kill": _STEER,
    "orders.kill_all": _STEER,
    "orders.mark": _STEER,
    "orders.preview_rerun": Right(Role.OPERATOR, for_deployers={"changes": "A rerun with changes"}),
    "orders.priority": _STEER,
    "orders.release": _STEER,
    "orders.rerun": _STEER._replace(for_deployers={"changes": "A rerun with changes"}),
    "orders.skip": _STEER,
    "outlook.current_plan": _SEE,
    "outlook.date_records": _SEE,
    "outlook.dates": _SEE,
    "outlook.is_kept": _SEE,
    "outlook.jobnet": _SEE,
    "outlook.judge": _SEE,
    "outlook.lacks_unit": _SEE,
    "outlook.open_runs": _SEE,
    "outlook.runs": _SEE,
    "outlook.runs_of_date": _SEE,
    "outlook.settings": _SEE,
    "outlook.timetables": _SEE,
    "outlook.unit_state": _SEE,
    "outlook.usual": _SEE,
    "outlook.whole_run": _SEE,
    "output.pieces": _SEE,
    "output.tail": _SEE,
    "output.tail_was_dropped": _SEE,
    "purges.purge": Right(Role.ADMIN, changes=True),
    "records.all_units": _SEE,
    "records.await_end": _SEE,
    "records.history": _SEE,
    "records.hosts": _SEE,
    "records.past_attempts": _SEE,
    "records.pauses": _SEE,
    "records.plan": _SEE,
    "records.read_list": _SEE,
    "records.run": _SEE,
    "records.time": _SEE,
    "records.units": _SEE,
    "records.verdict": _SEE,
    "runs.explain": _SEE,
    "runs.find": _SEE,
    "runs.held": _SEE,
    "runs.history": _SEE,
    "runs.live": _SEE,
    "runs.on_offline_hosts": _SEE,
    "runs.planned": _SEE,
    "schedules.all": _SEE,
    "schedules.calendar": _SEE,
    "schedules.channels": _SEE,
    "schedules.get": _SEE,
    "schedules.names": _SEE,
    "schedules.why": _SEE,
    "schedules.pause": _STEER,
    "schedules.resume": _STEER,
    "schedules.remove": _DEPLOY,
    "shared_lines.of_group": _SEE,
    "shared_lines.of_resource": _SEE,
    "shared_lines.resources": _SEE,
    "submissions.require_shared_names": Right(Role.DEPLOYER),
    "submissions.warnings": Right(Role.DEPLOYER),
    "submissions.submit": _DEPLOY,
    "tokens.caller": _SEE,
    "tokens.all": _ADMINISTER._replace(changes=False),
    "tokens.add": _ADMINISTER,
    "tokens.remove": _ADMINISTER,
}


def may(caller: Caller, operation: str, *given: str) -> bool:
    """Whether to offer an action, as in `may(caller, "orders.kill")` or `may(caller, "orders.rerun", "changes")`."""
    return objection(caller, operation, given) is None


def objection(caller: Caller, operation: str, given: Collection[str] = ()) -> str | None:
    """Why the caller may not call an operation with these arguments given. It never depends on what they name."""
    right = RIGHTS[operation]
    needs = [("This", right.role)]
    needs += [(what, Role.DEPLOYER) for name, what in right.for_deployers.items() if name in given]
    for what, role in reversed(needs):
        if not caller.role.includes(role):
            return f"{what} needs the role {role}, and {caller.name} has the role {caller.role}. Nothing was changed."
    if right.whole_cluster and caller.projects is not None:
        limits = listed(caller.projects, 10)
        return f"This concerns the whole cluster, and {caller.name} is limited to {limits}. Nothing was changed."
    return None
