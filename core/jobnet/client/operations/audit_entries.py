"""What the audit trail says of each operation that changes something.

Only what is named here gets into an entry, so that no variable's value, command, token or password does.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

from msgspec.structs import replace

from jobnet.broker.stores.sight import owner_of
from jobnet.client.changes import Changes
from jobnet.client.deploy_status import DeployReport
from jobnet.client.operations.connection import Connection
from jobnet.client.operations.naming import RunNames
from jobnet.client.operations.orders import ONLY_RECORDED
from jobnet.client.status import Done, KilledAll
from jobnet.errors import InputError
from jobnet.model.admission import Limits
from jobnet.model.audit import Entry, numbered
from jobnet.model.deploys import Deploy
from jobnet.model.plan import Plan
from jobnet.model.projects import DEFAULT_PROJECT
from jobnet.model.records import RunRecord
from jobnet.model.times import format_duration
from jobnet.text import listed

_MOST_LISTED = 10


class Asked(NamedTuple):
    entry: Entry
    conclude: Callable[[Entry, Any], Sequence[Entry]] = lambda entry, result: [entry]
    starts_runs: bool = False
    holds_values: bool = False
    """It carries variables, which an error may quote."""
    is_dry_run: bool = False

    def when_done(self, result: object) -> Sequence[Entry]:
        return self.conclude(self.entry, result)


def describe(connection: Connection, operation: str, arguments: Mapping[str, Any]) -> Asked:
    """An operation that only reads comes here when it is refused, and goes by its own name."""
    describer = _Describer(connection)
    if words := _DESCRIPTIONS.get(operation):
        return words(describer, SimpleNamespace(**arguments))
    return Asked(describer.entry(operation, for_admins=True))


class _Describer:
    """Makes the entries of one caller. An entry gets no project that is out of that caller's sight."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._caller = connection, connection.caller

    def entry(self, action: str, target: str = "", detail: str = "", for_admins: bool = False) -> Entry:
        return Entry(self._caller.name, action, target, detail, verified=self._caller.verified, for_admins=for_admins)

    def of_schedule(self, action: str, name: str, detail: str = "") -> Entry:
        return self._about(self.entry(action, name, detail), name)

    def order(self, action: str, run: str, paths: Iterable[str], note: str = "") -> Asked:
        """It names the run as the order will find it or, if there is none, as it was typed."""
        paths = tuple(filter(None, paths))
        entry = self.entry(action, " ".join([run, *paths]), note)
        try:
            entry = _of_run(entry, RunNames(self._connection).find_to_change(run, action), paths)
        except InputError:
            entry = self._about(entry, run.rpartition("@")[0] or run)
        return Asked(entry, partial(self._answered, paths))

    def rerun(self, run: str, paths: Sequence[str], changes: Changes | None, **flags: bool) -> Asked:
        action = " ".join(["rerun", *(f"--{flag}" for flag, is_given in flags.items() if is_given)])
        if not changes:
            return self.order(action, run, paths)
        origin = "With the latest version." if changes.latest else "With a corrected file." if changes.plan else ""
        note = f"{origin} {_sets(changes.variables)}".strip()
        return self.order(action, run, paths, note)._replace(holds_values=True)

    def start(self, name: str, how: str = "") -> Asked:
        return Asked(self.of_schedule("submit", name, how), starts_runs=True)

    def submit(self, plan: Plan, project: str | None) -> Asked:
        entry = replace(self.entry("submit", plan.name, _sets(plan.given or ())), name=plan.name)
        entry.project = project if project and self._caller.sees(project) else ""
        return Asked(entry, starts_runs=True, holds_values=True)

    def deploy(self, request: Deploy) -> Asked:
        names = sorted(own.plan.name for own in request.definitions)
        given = sorted({name for own in request.definitions for name in own.overrides})
        commit = f"Commit {request.commit.id[:12]}{', with changes' * request.commit.dirty}." if request.commit else ""
        entry = self.entry("deploy", listed(names, _MOST_LISTED), f"{commit} {_sets(given)}".strip())
        stored = [request.project] if request.project else self._connection.deploys.projects(names).values()
        owners = {project or DEFAULT_PROJECT for project in stored}
        if len(owners) == 1 and self._caller.sees(project := owners.pop()):
            entry.project = project
        return Asked(entry, _deployed, holds_values=True, is_dry_run=request.dry_run)

    def _answered(self, paths: tuple[str, ...], entry: Entry, done: Done) -> list[Entry]:
        """One entry for each run that got an order."""
        runs = done.ids if isinstance(done, KilledAll) else [done.id] if done.id else []
        if ONLY_RECORDED in done.message:
            entry = replace(entry, outcome="unknown", detail=f"{ONLY_RECORDED} {entry.detail}".rstrip())
        entry = replace(entry, detail=entry.detail or done.message)
        if runs == [entry.run]:
            return [entry]
        found = {record.id: record for record in self._connection.runs.records(runs)}
        entries = [replace(entry, id=numbered(entry.id, number)) for number in range(len(runs))]
        pairs = zip(entries, runs, strict=True)
        return [_of_run(own, found[run], paths) if run in found else own for own, run in pairs] or [entry]

    def _about(self, entry: Entry, name: str) -> Entry:
        name = name.encode(errors="replace").decode()
        project = owner_of(self._connection.broker, name)
        return replace(entry, name=name, project=project) if project and self._caller.sees(project) else entry


def _of_run(entry: Entry, run: RunRecord, paths: Iterable[str]) -> Entry:
    target = " ".join([run.id, *paths])
    return replace(entry, target=target, run=run.id, name=run.name, date=run.date, project=run.project)


def _sets(variables: Iterable[str]) -> str:
    return f"Sets {listed(names, _MOST_LISTED)}." if (names := list(variables)) else ""


def _deployed(entry: Entry, report: DeployReport) -> list[Entry]:
    def versions(names: list[str]) -> list[str]:
        return [f"{name} (version {report.versions[name]})" for name in names]

    kinds = {"Created": report.created, "Changed": versions(report.changed), "Removed": report.removed}
    said = " ".join(f"{kind} {listed(names, _MOST_LISTED)}." for kind, names in kinds.items() if names)
    return [replace(entry, detail=f"{said or 'Nothing changed.'} {entry.detail}".rstrip())]


def _with_its_answer(entry: Entry, answer: str) -> list[Entry]:
    return [replace(entry, detail=f"{entry.detail} {answer}".lstrip())]


def _limit(entries: _Describer, host: str, class_name: str | None, limits: Limits, reset: bool) -> Asked:
    given = [f"{kind} {value}" for kind, value in limits._asdict().items() if value is not None]
    detail = "Back to the agent's file." if reset else f"Sets {listed(given)}." if given else ""
    return Asked(entries.entry("limit", f"{host}!{class_name}" if class_name else host, detail))


def _purge(entries: _Describer, runs: Sequence[str], older_than_ms: int | None) -> Asked:
    age = "" if older_than_ms is None else f"Older than {format_duration(max(0, older_than_ms))}."
    entry = entries.order("purge", runs[0], ()).entry if len(runs) == 1 else entries.entry("purge")
    return Asked(replace(entry, target=entry.target or listed(runs, _MOST_LISTED), detail=age), _with_its_answer)


def _add_token(entries: _Describer, name: str, role: str, projects: Sequence[str] | None, life_ms: int | None) -> Asked:
    limits = f" in {listed(projects, _MOST_LISTED)}" if projects else ""
    life = f", for {format_duration(max(0, life_ms))}" if life_ms else ""
    return Asked(entries.entry("token add", name, f"Role {role}{limits}{life}.", for_admins=True))


def _test_notice(entries: _Describer, channel: str) -> Asked:
    return Asked(entries.entry("notify test", "a URL" if "/" in channel else channel))  # A URL may hold a secret.


_DESCRIPTIONS: dict[str, Callable[[_Describer, SimpleNamespace], Asked]] = {
    "cluster.pause": lambda own, _: Asked(own.entry("pause", "cluster"), _with_its_answer),
    "cluster.resume": lambda own, _: Asked(own.entry("resume", "cluster"), _with_its_answer),
    "cluster.send_test_notice": lambda own, a: _test_notice(own, a.channel),
    "dates.backfill": lambda own, a: own.start(a.name, f"A backfill from {a.first} to {a.last}."),
    "dates.run": lambda own, a: own.start(a.name, "In place of its tick." if a.instead else ""),
    "deploys.deploy": lambda own, a: own.deploy(a.request),
    "hosts.issue_login": lambda own, a: Asked(own.entry("credentials", a.host, for_admins=True)),
    "hosts.limit": lambda own, a: _limit(own, a.host, a.class_name, a.limits, a.reset),
    "hosts.retire": lambda own, a: Asked(own.entry("retire", a.host), _with_its_answer),
    "hosts.set_drained": lambda own, a: Asked(own.entry("drain" if a.drained else "undrain", a.host)),
    "orders.hold": lambda own, a: own.order("hold", a.run, [a.path]),
    "orders.kill": lambda own, a: own.order("kill", a.run, [a.path]),
    "orders.kill_all": lambda own, a: own.order("kill", a.name, []),
    "orders.mark": lambda own, a: own.order(f"mark {a.state}", a.run, [a.path], a.note),
    "orders.priority": lambda own, a: own.order(f"priority --to {a.to}", a.run, [a.path]),
    "orders.release": lambda own, a: own.order("release", a.run, [a.path]),
    "orders.rerun": lambda own, a: own.rerun(a.run, a.paths, a.changes, all=a.all, failed=a.failed, force=a.force),
    "orders.skip": lambda own, a: own.order("skip", a.run, [a.path], a.note),
    "purges.purge": lambda own, a: _purge(own, a.runs, a.older_than_ms),
    "schedules.pause": lambda own, a: Asked(own.of_schedule("schedule pause", a.name)),
    "schedules.remove": lambda own, a: Asked(own.of_schedule("schedule remove", a.name)),
    "schedules.resume": lambda own, a: Asked(own.of_schedule("schedule resume", a.name)),
    "submissions.submit": lambda own, a: own.submit(a.plan, a.project),
    "tokens.add": lambda own, a: _add_token(own, a.name, a.role, a.projects, a.life_ms),
    "tokens.remove": lambda own, a: Asked(own.entry("token remove", a.name, for_admins=True)),
}
