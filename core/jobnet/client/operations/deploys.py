"""Operations that store jobnets as schedules, and read their versions. None needs a manager."""

from collections import Counter
from contextlib import suppress

from jobnet.broker.stores.deploys import DeployStore, Upload
from jobnet.client.deploy_status import DeployReport, ScheduleVersion, VersionSummary
from jobnet.client.diffs import diff
from jobnet.client.operations import deploy_checks, watches
from jobnet.client.operations.connection import Connection, until_acknowledged
from jobnet.client.operations.dates import DateOperations
from jobnet.client.operations.schedule_names import no_such_schedule
from jobnet.client.operations.submissions import SubmissionOperations
from jobnet.client.operations.vetting import Vetting
from jobnet.errors import BrokerAway, InputError, JobnetError, NotFound
from jobnet.model.deploys import Definition, Deploy, Deployed, Version
from jobnet.model.resolution import settable_names
from jobnet.model.schedule import FILE_VARIABLE
from jobnet.model.times import instant
from jobnet.text import counted, listed, quoted

MOST_CHANGES = 2000
"""One script stores them all, and the broker does nothing else meanwhile."""
_TRIES = 10
_MOST_REFUSALS = 20


class DeployOperations:
    def __init__(self, connection: Connection, submissions: SubmissionOperations, by: str) -> None:
        self._connection, self._submissions, self._by = connection, submissions, by

    def deploy(self, request: Deploy) -> DeployReport:
        """Check the jobnets against the cluster, and store all of them or none.

        If another deploy is stored meanwhile, this one is checked again, against what that one left.
        """
        _require_sense(request)
        vetting, names = Vetting(self._connection), {definition.plan.name for definition in request.definitions}
        for definition in request.definitions:
            vetting.require_sound(definition.plan, definition.rule)
            vetting.require_own_waits(definition.plan, names)
        self._submissions.require_shared_names_in([definition.plan for definition in request.definitions])
        for _ in range(_TRIES):
            last_deploy = self._store.last_deploy()
            report, new = self._compare(request)
            if self._write(new, report.removed, request, last_deploy):
                return report
        raise JobnetError(f"Other deploys came first {_TRIES} times, so nothing was changed. Try again.")

    def show(self, name: str, version: int | None = None) -> ScheduleVersion:
        """A schedule's newest version, or the one with this number. A removed schedule's last stays for 400 days."""
        name = name.encode(errors="replace").decode()
        versions, schedules = self._store.versions(name), self._connection.schedules
        if not versions:
            if not (current := schedules.current(name)):
                raise no_such_schedule(name, schedules)
            if version:
                raise NotFound(f"{quoted(name)} has no versions yet. Its first deploy makes version 1.")
            return ScheduleVersion(name, None, 0, current.plan.vars, {}, None, {}, [], removed=False)
        own = next((own for own in versions if version in (None, own.number)), None)
        if not own or not (source := self._store.source(name, own.number)):
            oldest, newest = versions[-1].number, versions[0].number
            kept = f"Versions {oldest} to {newest} are" if oldest < newest else f"Only version {newest} is"
            raise NotFound(f"{quoted(name)} has no version {version}. {kept} kept.")
        text, removed = next(iter(source.files.values()), None), not schedules.read([name])
        values = {name: value for name, value in source.vars.items() if name != FILE_VARIABLE}
        summaries = [_summary(other) for other in versions]
        return ScheduleVersion(
            name, own.project, own.number, values, source.overrides, text, source.files, summaries, removed
        )

    @property
    def _store(self) -> DeployStore:
        return self._connection.deploys

    def _compare(self, request: Deploy) -> tuple[DeployReport, list[tuple[Definition, Version]]]:
        """What the deploy would do to the schedules as they are now, and the versions that it would make."""
        wanted = {own.plan.name: own for own in sorted(request.definitions, key=lambda own: own.plan.name)}
        stored, names = dict(self._store.deployed(list(wanted))), self._connection.schedules.names()
        _require_a_use_for_unset(request, stored)
        projects = _settle_projects(request, stored, Vetting(self._connection))
        report = DeployReport(request.project, request.dry_run)
        for name, definition in wanted.items():
            if not (old := stored.get(name)):
                report.created.append(name)
            elif old.is_same_as(definition):
                report.unchanged.append(name)
            else:
                report.changed.append(name)
                report.diffs[name] = diff(old, definition)
        if request.prune:
            others = self._store.projects([name for name in names if name not in wanted])
            report.removed = [name for name, project in others.items() if project == request.project]
        if (count := len(wanted) - len(report.unchanged) + len(report.removed)) > MOST_CHANGES:
            raise InputError(
                f"This would change {counted(count, 'schedule')}, and one deploy may change {MOST_CHANGES:,}. "
                "Deploy the folder in parts first."
            )
        plans, staying = [own.plan for own in wanted.values()], set(names).difference(wanted, report.removed)
        report.warnings = deploy_checks.check(self._connection, plans, projects, staying, report.removed)
        report.warnings += watches.check_deploy(self._connection, list(wanted.values()), projects)
        report.warnings += DateOperations(self._connection, self._submissions, self._by).stranded(plans)
        newest = self._store.newest_numbers(sorted(report.created + report.changed))
        report.versions = {name: number + 1 for name, number in newest.items()}
        new = [
            (wanted[name], Version(n, projects[name], self._by, request.commit)) for name, n in report.versions.items()
        ]
        return report, new

    def _write(self, new: list[tuple[Definition, Version]], gone: list[str], request: Deploy, last_deploy: str) -> bool:
        """False, with nothing changed, if the schedules are no longer as they were after `last_deploy`."""
        if request.dry_run or not (new or gone):
            return self._store.last_deploy() == last_deploy
        upload = Upload(self._connection.broker)
        try:
            try:
                for definition, version in new:
                    upload.store(definition, version)
                upload.flush()
            except BrokerAway as error:
                raise type(error)(f"{error} Nothing was deployed.") from None
            for name in gone:
                upload.remove(name)
            in_doubt = "All of the deploy is stored, or none of it. It is safe to run it again."
            return until_acknowledged(lambda: upload.commit(last_deploy), in_doubt)
        finally:
            with suppress(BrokerAway):  # Then it expires.
                upload.discard()


def _require_sense(request: Deploy) -> None:
    if not request.definitions:
        raise InputError("There is no jobnet to deploy, so nothing was changed.")
    if request.prune and request.project is None:
        raise InputError("--prune removes a project's other schedules, so it needs --project to name that project.")
    for name, count in Counter(definition.plan.name for definition in request.definitions).items():
        if count > 1:
            raise InputError(f"{count} jobnets are named {quoted(name)}. Give each a name of its own.")


def _require_a_use_for_unset(request: Deploy, stored: dict[str, Deployed]) -> None:
    """A name that is also given a value makes sense only if some jobnet takes the value, and another drops its own."""
    for name in request.unset:
        pairs = ((stored[own.plan.name], own) for own in request.definitions if own.plan.name in stored)
        is_given = any(name in own.overrides for own in request.definitions)
        if is_given and not any(name in old.values_dropped_by(own) for old, own in pairs):
            raise InputError(f"{quoted(name)} is both given a value and named by --unset. Keep one.")


def _settle_projects(request: Deploy, stored: dict[str, Deployed], vetting: Vetting) -> dict[str, str]:
    """Each jobnet's project. Raises one error for all that would take another project's name, or drop a value."""
    projects, refusals = {}, []
    for definition in request.definitions:
        old = stored.get(name := definition.plan.name)
        try:
            projects[name] = vetting.project_for(name, old.project if old else "", request.project)
            if old:
                vetting.require_an_owner(name, old.project)
                _require_values(old, definition, request.unset)
        except InputError as error:
            refusals.append(str(error))
    owners = sorted({old.project for name, old in stored.items() if name not in projects and old.project})
    if len(owners) > 1:  # No one --project would do.
        refusals = [
            f"{listed([name for name in stored if name not in projects], 10)} belong to the projects "
            f"{listed([*map(quoted, owners)], 10)}. Deploy each project's folder by itself, or rename these jobnets."
        ]
    if refusals := list(dict.fromkeys(refusals)):
        more = [f"And {len(refusals) - _MOST_REFUSALS:,} more."] if len(refusals) > _MOST_REFUSALS else []
        raise InputError("\n".join([*refusals[:_MOST_REFUSALS], *more, "Nothing was changed."]))
    return projects


def _require_values(old: Deployed, definition: Definition, unset: tuple[str, ...]) -> None:
    if dropped := {name: value for name, value in old.values_dropped_by(definition).items() if name not in unset}:
        values = listed([f"{name}={quoted(value)}" for name, value in dropped.items()], 10)
        doubt = "" if old.source else ", perhaps from --set"
        unset_it = f"--unset {next(iter(dropped))}" if len(dropped) == 1 else "--unset NAME"
        them, plan = "it" if len(dropped) == 1 else "each", definition.plan
        is_declared = dropped.keys() <= set(settable_names(plan.root, plan.vars))
        keep = f"Pass {them} again with --set or --vars" if is_declared else f"Put {them} back in its `vars`"
        raise InputError(
            f"{quoted(plan.name)} is stored with {values}{doubt}, which this would drop. "
            f"{keep}, or drop it with {unset_it}."
        )


def _summary(version: Version) -> VersionSummary:
    commit, dirty = (version.commit.id, version.commit.dirty) if version.commit else (None, False)
    return VersionSummary(version.number, version.project, version.by, instant(version.at), commit, dirty)
