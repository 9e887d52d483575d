"""Checks that every `${NAME}` in a jobnet has a value, and that each `exec_agent` then names a host."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from graphlib import TopologicalSorter
from typing import cast

from jobnet.files.commands import units_in
from jobnet.files.document import FileMapping
from jobnet.files.includes import variable_keys
from jobnet.files.problems import Problems
from jobnet.model.placement import parse_exec_agent
from jobnet.model.plan import Step
from jobnet.model.schedule import FILE_VARIABLE
from jobnet.model.variables import IncludedVars, references, substitute
from jobnet.text import quoted, suggestion

_RUN_NAMES = frozenset({"JOBNET_DATE", "JOBNET_RUN"})


def all_units(jobnet: Step, data: FileMapping) -> Iterator[tuple[Step, FileMapping]]:
    """The jobnet and every step below it, each with the keys that were typed for it."""
    yield jobnet, data
    for step, own in units_in(jobnet, data):
        yield from all_units(step, own)


def defined_names(root: Step, data: FileMapping) -> frozenset[str]:
    """Every name in the file's `vars`, `env` and `outputs`, also in units that have a mistake."""
    names: set[str] = set()
    for _, own in all_units(root, data):
        for given in [*map(own.get, ("vars", "env", "outputs")), *(keys.get("vars") for keys in variable_keys(own))]:
            if given:
                names.update(name for name in ([given] if isinstance(given, str) else given) if isinstance(name, str))
    match data.get("schedule"):
        case {"on_file": _}:
            names.add(FILE_VARIABLE)
    return frozenset(names)


def check_references(root: Step, data: FileMapping, variables: Mapping[str, str], problems: Problems) -> None:
    wanted = {name for step in root.walk() for _, text in _templates(step) for name in _names(text)}
    given = (text for step in root.walk() for file in step.included_vars for text in file.given.values())
    wanted.update(name for text in given for name in _names(text))
    if wanted:
        _check(root, data, _RUN_NAMES.union(variables), dict(variables), {}, wanted, problems)


def check_names_exist(root: Step, data: FileMapping, defined: frozenset[str], problems: Problems) -> None:
    """For a file with other errors, which hide what reaches where: refuse only the names that it defines nowhere."""
    known = defined | _RUN_NAMES | {"JOBNET_ITEM"}
    for step, own in all_units(root, data):
        for key, text in _templates(step):
            try:
                _check_text(text, known)
            except ValueError as error:
                problems.error(own.line_of(*key), f"`{key[-1]}` {error}")


def _templates(step: Step) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each text that holds a reference, with the path of its key."""
    texts: list[tuple[tuple[str, ...], str]] = [(("env", name), text) for name, text in (step.env or {}).items()]
    texts += [(("exec_agent",), step.exec_agent), (("workdir",), step.workdir)]
    texts += [(("wait_for",), step.wait_file or step.wait_glob or step.wait_jobnet)]
    return ((key, text) for key, text in texts if "${" in text)


def _names(text: str) -> list[str]:
    try:
        return references(text)
    except ValueError:
        return [text]


def _check(
    step: Step,
    data: FileMapping,
    known: frozenset[str],
    fixed: dict[str, str],
    from_host: dict[str, str],
    wanted: set[str],
    problems: Problems,
) -> frozenset[str]:
    """Check the step and all below it. Returns the outputs that they pass on.

    `known` has every name with a value here, and `fixed` the values that the file alone settles. `from_host` has
    the names whose value holds one of the host's own variables, each with that variable.
    """
    if step.items is not None or step.items_from:
        known |= {"JOBNET_ITEM"}
    for file, keys in zip(step.included_vars, variable_keys(data), strict=True):
        _check_given(file, keys, known, problems)
        from_host = _with_env(from_host, file.given, known)
        fixed = _with_included(fixed, file, known)
        known |= wanted.intersection([*file.given, *file.defaults])
    outer = known
    if step.env:
        known |= wanted.intersection(step.env)
        fixed = {name: value for name, value in fixed.items() if name not in step.env}
        from_host = _with_env(from_host, step.env, outer)
    for key, text in _templates(step):
        try:
            _check_text(text, outer if key[0] == "env" else known, own_name=key[-1] if key[0] == "env" else None)
            if key == ("exec_agent",) or (key == ("wait_for",) and step.wait_jobnet):
                _check_needs_no_host(text, from_host)
            if key == ("exec_agent",):
                _check_hosts(step, fixed)
        except ValueError as error:
            problems.error(data.line_of(*key), f"`{key[-1]}` {_about_a_secret(step, text, outer) or error}")
    passed_on = set(wanted.intersection(step.outputs))
    reaching: dict[int, frozenset[str]] = {}
    behind: dict[tuple[int, ...], frozenset[str]] = {}  # Units with the same `after` share the work.
    units = cast(FileMapping, data.get("jobs"))
    for position in TopologicalSorter({n: child.after for n, child in enumerate(step.steps)}).static_order():
        child = step.steps[position]
        own = cast(FileMapping, units[child.name])
        if child.after not in behind:
            behind[child.after] = _union(known, [reaching[earlier] for earlier in child.after])
        outputs = _check(child, own, behind[child.after], fixed, from_host, wanted, problems)
        reaching[position] = _union(behind[child.after], [outputs])
        passed_on |= outputs
    return frozenset(passed_on)


def _about_a_secret(step: Step, text: str, known: frozenset[str]) -> str:
    """The usual advice for an unknown name, to define it in `vars`, would put a secret's value in the broker."""
    secrets = {name for own in step.walk() for name in own.secrets}
    for name in (name for name in _names(text) if name in secrets and name not in known):
        return f"refers to the secret {quoted(name)}, which only a command can read. Use ${name} in the `command`."
    return ""


def _check_given(file: IncludedVars, keys: FileMapping, known: frozenset[str], problems: Problems) -> None:
    for name, text in file.given.items():
        try:
            _check_text(text, known)
        except ValueError as error:
            problems.error(keys.line_of("with", name), f"`{name}` {error}")


def _with_included(fixed: dict[str, str], file: IncludedVars, outer: frozenset[str]) -> dict[str, str]:
    """What `fixed` becomes inside a unit that includes this file."""
    inner = {name: value for name, value in file.defaults.items() if name not in outer}
    inner |= {name: value for name, value in fixed.items() if name not in file.given}
    for name, text in file.given.items():
        with suppress(ValueError):
            inner[name] = substitute(text, fixed)
    return inner


def _union(names: frozenset[str], others: list[frozenset[str]]) -> frozenset[str]:
    """Join sets, reusing one that already holds the rest, so that a long chain of units shares a single set."""
    for other in others:
        if not other <= names:
            names = other if names <= other else names | other
    return names


def _with_env(from_host: dict[str, str], env: dict[str, str], outer: frozenset[str]) -> dict[str, str]:
    """What `from_host` becomes inside a unit that has this `env`."""
    inner = {name: source for name, source in from_host.items() if name not in env}
    for name, text in env.items():
        for used in _names(text):
            if used in from_host or (used == name and name not in outer):
                inner[name] = from_host.get(used, name)
    return inner


def _check_text(text: str, known: frozenset[str], own_name: str | None = None) -> None:
    for name in references(text):
        if name not in known and name != own_name:
            fix = suggestion(name, known) or (
                " Define it in `vars`, an outer `env` or an earlier job's `outputs`, "
                'or write "$${" for the characters themselves. '
                "To take a host's own value, let an outer `env` name it, as in `HOME: ${HOME}`."
            )
            raise ValueError(f"refers to {quoted(name)}, which has no value here.{fix}")


def _check_needs_no_host(text: str, from_host: dict[str, str]) -> None:
    for name in references(text):
        if name in from_host:
            raise ValueError(
                f"is read before any host has the job, so it cannot use the host's own {from_host[name]}. "
                f"Give {from_host[name]} a value in `vars`."
            )


def _check_hosts(step: Step, fixed: dict[str, str]) -> None:
    by_item = step.items is not None and "JOBNET_ITEM" in references(step.exec_agent)
    for position in range(len(step.items or ()) if by_item else 1):
        values = fixed | {"JOBNET_ITEM": step.items[position]} if by_item and step.items else fixed
        text = None
        with suppress(ValueError):  # A value that only the run settles is checked then.
            text = substitute(step.exec_agent, values)
        if text is not None:
            try:
                parse_exec_agent(text)
            except ValueError as error:
                raise ValueError(f"comes to a bad name: {error}") from None
