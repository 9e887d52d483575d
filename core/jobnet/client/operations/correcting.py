"""The corrected definition that a rerun asks for: its plan, its variables, and the change in words.

A value that a run was given is never replaced in silence. It is carried over, or else the rerun is refused.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from jobnet.broker.stores.schedules import Current
from jobnet.client.changes import Changes
from jobnet.errors import InputError, as_input_error
from jobnet.model.corrections import require_same_units
from jobnet.model.plan import Plan, Step
from jobnet.model.records import RunRecord
from jobnet.model.resolution import settable_names
from jobnet.model.variables import process_text
from jobnet.text import listed, printable, quoted, suggestion

_MOST_CHANGES = 8


class Corrected(NamedTuple):
    plan: Plan
    version: int
    words: str


def correct(
    run: RunRecord, own: Plan, stored: Current | None, changes: Changes, deployed: Mapping[str, str]
) -> Corrected:
    """`own` is the run's plan, and `stored` the schedule of its name.

    `deployed` has the values that the run got from a deploy. They may follow the schedule's, which a deploy guards.
    """
    if changes.latest and changes.plan:
        raise InputError("--latest and --from each name a definition. Keep one.")
    if run.forgotten:
        return _supplied(own, stored, changes)
    values = changes.variables
    if changes.plan:
        new, version, origin = changes.plan, 0, printable(changes.source[-200:]) or "a corrected definition"
        require_same_units(own, new)
        known = settable_names(new.root, new.vars)
        values = {name: own.vars[name] for name in own.given or () if name in known} | values
    elif changes.latest:
        if not stored:
            raise InputError(f"{run.name} is not a schedule, so it has no latest version. Use --from FILE.")
        new, version, origin = stored.plan, stored.version, _name_of(stored.version)
        require_same_units(own, new)
    else:
        new, version, origin = own, run.version, "its own definition"
    new = _with_values(new, values)
    from_a_deploy = {name for name, value in deployed.items() if own.vars.get(name) == value}
    _require_given_values(own, new, from_a_deploy.union(changes.variables), origin)
    instead = f" in place of version {run.version}" if run.version not in (0, version) else ""
    changed = list(_differences(own, new))
    what = f"Changed: {listed(changed, _MOST_CHANGES)}." if changed else "That changes nothing."
    return Corrected(new, version, f"With {origin}{instead}. {what}")


def _supplied(stand_in: Plan, stored: Current | None, changes: Changes) -> Corrected:
    """For a run that came back without its definition. Of its variables, only the names that it was given are known."""
    if changes.plan:
        new, version, origin = changes.plan, 0, printable(changes.source[-200:]) or "a supplied definition"
    elif changes.latest and stored:
        new, version, origin = stored.plan, stored.version, _name_of(stored.version)
    else:
        raise InputError("The broker has lost this run's definition. Supply it with --from FILE.")
    if new.name != stand_in.name:
        raise InputError(f"The definition is of {new.name}, and this run is of {stand_in.name}.")
    new, known = _with_values(new, changes.variables), settable_names(new.root, new.vars)
    if lost := [name for name in stand_in.given or () if name in known and name not in (new.given or ())]:
        raise InputError(
            f"The run had {listed(lost, 10)} from --set, and the broker has lost that. "
            f"Give it again, with --set {lost[0]}=VALUE."
        )
    return Corrected(new, version, f"With {origin}.")


def about_a_newer_version(run: RunRecord, own: Plan, stored: Current | None) -> str:
    """A sentence to append to the answer of a rerun that keeps the run's own definition, if another is stored."""
    if not stored or run.forgotten or run.version >= (stored.version or 1) or not any(_differences(own, stored.plan)):
        return ""
    kept = f"version {run.version}" if run.version else "its own definition"
    return f" It keeps {kept}, though {_name_of(stored.version)} is stored. To use that, rerun with --latest."


def _name_of(version: int) -> str:
    return f"version {version}" if version else "the schedule's definition"


def _with_values(plan: Plan, values: Mapping[str, str]) -> Plan:
    known = settable_names(plan.root, plan.vars)
    for name, value in values.items():
        if name not in known:
            fix = suggestion(name, known) or (f" It has {listed(known, 10)}." if known else "")
            raise InputError(f"Cannot set {quoted(name)}: it is not in the jobnet's `vars`.{fix}")
        with as_input_error(f"The value for {name} "):
            process_text(value)
    given = None if plan.given is None else tuple(dict.fromkeys([*plan.given, *values]))
    return replace(plan, vars={**plan.vars, **values}, given=given)


def _require_given_values(own: Plan, new: Plan, may_change: set[str], origin: str) -> None:
    """Format 1 did not record which values were given, so for its runs any may have been."""
    for name in own.vars if own.given is None else own.given:
        if name not in may_change and (other := new.vars.get(name)) != own.vars[name]:
            had = f"The run has {name}={quoted(own.vars[name])}{', perhaps' if own.given is None else ''} from --set"
            if name not in settable_names(new.root, new.vars):
                raise InputError(f"{had}, and {origin} has no such variable. Keep it in `vars`, or start a new run.")
            has = "leaves it at its default" if other is None else f"has {quoted(other)}"
            raise InputError(f"{had}, and {origin} {has}. Say which it is to be, with --set {name}=VALUE.")


def _differences(own: Plan, new: Plan) -> Iterator[str]:
    """Variables first, so that a long list does not hide them."""
    for name in own.vars | new.vars:
        if (was := own.vars.get(name)) != (now := new.vars.get(name)):
            before, after = ("nothing" if value is None else quoted(value) for value in (was, now))
            yield f"{name} from {before} to {after}"
    if replace(own, root=new.root, vars=new.vars, given=new.given) != new:
        yield "the root's settings"
    yield from _changed_units(own.root, new.root, "")


def _changed_units(old: Step, new: Step, path: str) -> Iterator[str]:
    if old.command != new.command:
        yield f"the command of {path} from {quoted(old.command)} to {quoted(new.command)}"
    if replace(old, steps=new.steps, command=new.command) != new:
        yield f"the keys of {path or 'the root'}"
    for was, now in zip(old.steps, new.steps, strict=False):
        yield from _changed_units(was, now, f"{path}/{now.name}".removeprefix("/"))
