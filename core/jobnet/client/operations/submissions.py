"""Operations that check a plan against the cluster, and start a run of it."""

import datetime
from collections.abc import Sequence
from hashlib import sha256

from jobnet.broker.stores.sight import owner_of_key
from jobnet.client.operations.connection import Connection, until_acknowledged
from jobnet.client.operations.vetting import Vetting
from jobnet.client.routes import routes_under
from jobnet.errors import InputError
from jobnet.model.placement import NO_CLASS
from jobnet.model.plan import Plan
from jobnet.model.projects import default_project
from jobnet.model.resolution import lacks_its_file
from jobnet.model.runs import new_run
from jobnet.model.schedule import FILE_VARIABLE
from jobnet.model.states import Reason
from jobnet.text import printable, quoted, suggestion

_MOST_WARNINGS = 10


class SubmissionOperations:
    def __init__(self, connection: Connection, by: str) -> None:
        self._connection, self._by = connection, by

    def submit(
        self, plan: Plan, date: datetime.date, key: str | None = None, project: str | None = None
    ) -> tuple[str, bool]:
        """A run's id, and whether that run is new. A key that this jobnet used before gives the earlier run."""
        if key is not None and (not 0 < len(key) <= 255 or printable(key) != key):
            raise InputError("A key is 1 to 255 characters, with no control characters.")
        vetting = Vetting(self._connection)
        vetting.require_sound(plan)
        if lacks_its_file(plan):
            raise InputError(f"{plan.name} starts on files, so a run needs one. Add --set {FILE_VARIABLE}=PATH.")
        project = vetting.project_for(plan.name, self._connection.deploys.projects([plan.name])[plan.name], project)
        vetting.require_own_waits(plan)
        self.require_shared_names(plan)
        runs, record = self._connection.runs, new_run(plan, date, self._by)
        record.project, record.key = project, self._key_to_store(key, project) if key else ""
        in_doubt = f"The run may or may not have started: look for {record.id} in `jobnet runs`."
        run = until_acknowledged(lambda: runs.submit(record, plan), in_doubt)
        if key and run != record.id and (earlier := runs.find_even_if_purged(run)) and earlier.name != plan.name:
            raise InputError(
                f"The key {quoted(key)} belongs to run {run} of {quoted(earlier.name)}, "
                f"so {quoted(plan.name)} was not started. Give each jobnet keys of its own."
            )
        return run, run == record.id

    def _key_to_store(self, key: str, project: str) -> str:
        """A limited caller's keys hold only in their project, so that it neither learns of others' nor uses them up.

        Within a project, a key gives the same run whoever used it first.
        """
        broker, digest = self._connection.broker, sha256(f"{project}/{key}".encode()).hexdigest()
        in_project = f"{key[:200]}\n{digest[:32]}"  # No key that is given has a line end.
        if self._connection.caller.is_limited:
            return key if owner_of_key(broker, key) == project else in_project
        return in_project if owner_of_key(broker, in_project) else key

    def require_shared_names(self, plan: Plan) -> None:
        """Refuse a resource or a channel that the leading manager does not define."""
        self.require_shared_names_in([plan])

    def require_shared_names_in(self, plans: Sequence[Plan]) -> None:
        resources = {step.uses: plan.name for plan in plans for step in plan.root.walk() if step.uses}
        channels = {subscription.channel: plan.name for plan in plans for subscription in plan.notify}
        manager, settings = self._connection.runs.manager() if resources or channels else (None, None)
        if not manager or not settings:
            return
        for kind, wanted, known in (
            ("resource", resources, settings.resources),
            ("channel", channels, settings.channels),
        ):
            for name in sorted(wanted.keys() - known):
                named = () if self._connection.caller.is_limited else known
                fix = suggestion(name, named) or f" Add it to `{kind}s` in the manager's file, or the cluster file."
                user = f"{wanted[name]}: " if len(plans) > 1 else ""
                raise InputError(f"{user}The manager defines no {kind} {quoted(name)}.{fix}")

    def warnings(self, plan: Plan, project: str | None = None) -> list[str]:
        """What would keep the plan's jobs from starting if it were submitted now."""
        Vetting(self._connection).require_sound(plan)
        manager, settings = self._connection.runs.manager()
        hosts = {status.host: status for status in self._connection.hosts.all()}
        cluster = {name: {NO_CLASS: status.own_load, **status.classes} for name, status in hosts.items()}
        found = [] if manager else ["No manager is up. The run starts when one is."]
        owner = self._connection.deploys.projects([plan.name])[plan.name]
        project = project or owner or default_project(self._connection.caller)
        for route in routes_under(settings, plan, project, cluster):
            host = route.placement.host if route.placement else ""
            if route.reason is Reason.NOT_ALLOWED:
                found.append(f"{route.problem} Those jobs fail to start.")
            elif route.members and route.problem:
                found.append(f"{route.problem} Its jobs fail to start unless that changes in time.")
            elif route.members and not any(
                hosts[m].online and not hosts[m].drained for m in route.members if m in hosts
            ):
                found.append(f"Every member of the group {host} is drained or offline. Its jobs wait for one.")
            elif host and route.reason is Reason.HOST_UNREACHABLE:
                found.append(f"No agent has ever served {host}. Its jobs fail to start unless one does in time.")
            elif host and route.reason is Reason.UNKNOWN_CLASS:
                found.append(f"{route.problem} Its jobs fail to start.")
            elif host in hosts and (hosts[host].drained or not hosts[host].online):
                found.append(f"{host} is {'drained' if hosts[host].drained else 'offline'}. Its jobs wait for it.")
        return list(dict.fromkeys(found))[:_MOST_WARNINGS]
