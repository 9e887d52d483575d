"""The client, and how it starts runs."""

import datetime
import logging
import os
from collections.abc import Mapping
from pathlib import Path

from jobnet.client.routes import routes
from jobnet.client.steering import Steering
from jobnet.errors import InputError
from jobnet.model.placement import NO_CLASS
from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord
from jobnet.model.run_ids import new_run_id
from jobnet.model.states import Reason
from jobnet.text import printable, quoted, suggestion

log = logging.getLogger("jobnet")
_MOST_WARNINGS = 10


class Client(Steering):
    """Safe to share between threads.

    >>> with Client("unix:///run/redis.sock") as client:
    ...     status = client.wait(client.submit("nightly.yaml"))
    """

    def submit(
        self,
        file: str | os.PathLike[str],
        *,
        variables: Mapping[str, str] | None = None,
        date: datetime.date | None = None,
        key: str | None = None,
    ) -> str:
        """Start a run and return its id. A key that was used before returns that earlier run's instead."""
        from jobnet.files.compiler import load_jobnet  # Not above: pydantic would slow every other command.

        jobnet = load_jobnet(Path(file), variables)
        for warning in jobnet.warnings:
            log.warning("%s", warning)
        return self.submit_plan(jobnet.plan, date=date, key=key)

    def submit_plan(self, plan: Plan, *, date: datetime.date | None = None, key: str | None = None) -> str:
        """`submit`, for a jobnet that `jobnet.files.compiler` has already read."""
        if key is not None and (not 0 < len(key) <= 255 or printable(key) != key):
            raise InputError("A key is 1 to 255 characters, with no control characters.")
        runs, day = self._runs, datetime.date.isoformat(date or datetime.date.today())
        self.require_shared_names(plan)
        record = RunRecord(new_run_id(), plan.name, day, by=self.by, key=key or "", job_count=plan.root.job_count())
        in_doubt = f"The run may or may not have started: look for {record.id} in `jobnet runs`."
        run = self._until_acknowledged(lambda: runs.submit(record, plan), in_doubt)
        if run != record.id:
            log.warning("The key was used before, so nothing new started. This is that run.")
        return run

    def require_shared_names(self, plan: Plan) -> None:
        """Refuse a resource or a channel that the leading manager does not define."""
        resources = {step.uses for step in plan.root.walk() if step.uses}
        channels = {subscription.channel for subscription in plan.notify}
        manager, settings = self._runs.manager() if resources or channels else (None, None)
        if not manager or not settings:
            return
        for kind, wanted, known in (
            ("resource", resources, settings.resources),
            ("channel", channels, settings.channels),
        ):
            for name in sorted(wanted.difference(known)):
                fix = suggestion(name, known) or f" Add it to `{kind}s` in the manager's file, or the cluster file."
                raise InputError(f"The manager defines no {kind} {quoted(name)}.{fix}")

    def warnings(self, plan: Plan) -> list[str]:
        """What would keep its jobs from starting if it were submitted now."""
        manager, settings = self._runs.manager()
        hosts = {status.host: status for status in self.hosts()}
        cluster = {name: {NO_CLASS: status.own_load, **status.classes} for name, status in hosts.items()}
        found = [] if manager else ["No manager is up. The run starts when one is."]
        for route in routes(plan, settings.local_host if settings else "", cluster):
            host = route.placement.host if route.placement else ""
            if host and route.reason is Reason.HOST_UNREACHABLE:
                found.append(f"No agent has ever served {host}. Its jobs fail to start unless one does in time.")
            elif host and route.reason is Reason.UNKNOWN_CLASS:
                found.append(f"{route.problem} Its jobs fail to start.")
            elif host in hosts and (hosts[host].drained or not hosts[host].online):
                found.append(f"{host} is {'drained' if hosts[host].drained else 'offline'}. Its jobs wait for it.")
        return list(dict.fromkeys(found))[:_MOST_WARNINGS]
