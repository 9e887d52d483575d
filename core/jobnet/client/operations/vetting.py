"""What a caller may bring into the cluster: which plans, under which names, and in which projects."""

from collections.abc import Collection
from functools import cached_property

from jobnet.broker.stores.deploys import DeployStore
from jobnet.broker.stores.sight import owner_of, stores_for
from jobnet.client.operations.connection import Connection
from jobnet.errors import Forbidden
from jobnet.model.access import Role
from jobnet.model.dates import DATED
from jobnet.model.plan import Plan
from jobnet.model.projects import not_available, project_for, project_within
from jobnet.model.records import RunRecord
from jobnet.model.schedule import Rule
from jobnet.text import quoted


class Vetting:
    """The checks on one submit, deploy or corrected rerun."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._caller = connection, connection.caller

    def require_sound(self, plan: Plan, rule: Rule | None = None) -> None:
        """This comes before any other use of the plan. An admin of everything is trusted with any plan."""
        if self._caller.is_limited or self._caller.role is not Role.ADMIN:
            from jobnet.files.soundness import require_sound  # Not above: pydantic would slow every other command.

            require_sound(plan, rule)

    def project_for(self, name: str, scheduled_in: str, asked: str | None) -> str:
        """`scheduled_in` is the project of the name's schedule, as far as the caller sees one.

        A limited caller takes no name like `NAME@DATE`, as it would catch the orders that are meant for that date.
        """
        if self._caller.projects is None:
            return project_for(name, scheduled_in, asked)
        owner = scheduled_in or owner_of(self._connection.broker, name)
        project = project_for(name, scheduled_in, project_within(self._caller, name, owner, asked))
        self.require_confined(project)
        if owner is None and (DATED.fullmatch(name) or name in self._awaited_by_others):
            raise not_available(self._caller, name)
        return project

    def require_its_name(self, run: RunRecord) -> None:
        """For a change to an ended run, which also changes its date's record, and so can end waits for its name."""
        if self._caller.is_limited:
            project = DeployStore(self._connection.broker).projects([run.name])[run.name]
            if project and not self._caller.sees(project):
                raise Forbidden(
                    f"The name {quoted(run.name)} is no longer available to {self._caller.name}, so it cannot rerun or "
                    f"mark run {run.id}. Ask an admin."
                )

    def require_an_owner(self, name: str, project: str) -> None:
        """Only an admin gives a project to a schedule that has none."""
        if not project and self._caller.role is not Role.ADMIN:
            raise Forbidden(f"{quoted(name)} was stored before there were projects, so an admin must deploy it first.")

    def require_confined(self, project: str) -> None:
        """A command that could run on any host, as any account, would reach every project."""
        if self._caller.is_limited and project not in self._confined:
            raise Forbidden(
                f"{self._caller.name} is limited to projects, so it may choose commands only in confined ones, and "
                f"{quoted(project)} is not. Ask an admin to add it to `projects` in the manager's file."
            )

    def require_own_waits(self, plan: Plan, coming: Collection[str] = ()) -> None:
        """A wait would tell how another project's runs go. `coming` has the names that are stored with this plan."""
        if not self._caller.is_limited:
            return
        for name in sorted({step.wait_jobnet for step in plan.root.walk()} - {""}):
            is_known = name == plan.name or name in coming or self._caller.sees(owner_of(self._connection.broker, name))
            if "${" in name or not is_known:
                raise Forbidden(
                    f"{quoted(plan.name)} waits for {quoted(name)}, and {self._caller.name} may wait only for a jobnet "
                    "of its own projects, named without variables. If it is yours, deploy it first. Or ask an admin."
                )

    @cached_property
    def _awaited_by_others(self) -> Collection[str]:
        """A run under one of these names would let another project's jobs start."""
        from jobnet.model.circles import jobnet_waits  # Few commands need all that it imports.

        everything = stores_for(self._connection.broker)
        others = sorted(set(everything.schedules.names()).difference(self._connection.schedules.names()))
        plans = (stored.plan for _, stored in everything.deploys.deployed(others) if stored.plan)
        return {wait.awaited for plan in plans for wait in jobnet_waits(plan)}

    @cached_property
    def _confined(self) -> Collection[str]:
        settings = self._connection.runs.manager()[1]
        return settings.projects if settings else ()
