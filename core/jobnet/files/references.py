"""Checks that every `${NAME}` in a jobnet has a value, and that each `exec_agent` then names a host."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from graphlib import TopologicalSorter
from typing import cast

from jobnet.files.document import FileMapping
from jobnet.files.problems import Problems
from jobnet.model.placement import parse_exec_agent
from jobnet.model.plan import Step
from jobnet.model.variables import references, substitute
from jobnet.text import quoted, suggestion

_RUN_NAMES = frozenset({"JOBNET_DATE", "JOBNET_RUN"})


def check_references(root: Step, data: FileMapping, variables: Mapping[str, str], problems: Problems) -> None:
    wanted = {name for step in root.walk() for _, text in _templates(step) for name in _names(text)}
    if wanted:
        _check(root, data, _RUN_NAMES | variables.keys(), dict(variables), wanted, problems)


def _templates(step: Step) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each text that holds a reference, with the path of its key."""
    texts: list[tuple[tuple[str, ...], str]] = [(("env", name), text) for name, text in (step.env or {}).items()]
    texts += [(("exec_agent",), step.exec_agent), (("workdir",), step.workdir)]
    texts += [(("wait_for",), step.wait_file or step.wait_jobnet)]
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
    wanted: set[str],
    problems: Problems,
) -> frozenset[str]:
    """Check the step and all below it. Returns the outputs that they pass on.

    `known` has every name with a value here, and `fixed` the values that the file alone settles.
    """
    if step.items is not None:
        known |= {"JOBNET_ITEM"}
    outer = known
    if step.env:
        known |= wanted.intersection(step.env)
        fixed = {name: value for name, value in fixed.items() if name not in step.env}
    for key, text in _templates(step):
        try:
            _check_text(text, outer if key[0] == "env" else known)
            if key == ("exec_agent",):
                _check_hosts(step, fixed)
        except ValueError as error:
            problems.error(data.line_of(*key), f"`{key[-1]}` {error}")
    passed_on = set(wanted.intersection(step.outputs))
    reaching: dict[int, frozenset[str]] = {}
    units = cast(FileMapping, data.get("jobs"))
    for position in TopologicalSorter({n: child.after for n, child in enumerate(step.steps)}).static_order():
        child = step.steps[position]
        own = cast(FileMapping, units[child.name])
        names = _union(known, [reaching[earlier] for earlier in child.after])
        outputs = _check(child, own, names, fixed, wanted, problems)
        reaching[position] = _union(names, [outputs])
        passed_on |= outputs
    return frozenset(passed_on)


def _union(names: frozenset[str], others: list[frozenset[str]]) -> frozenset[str]:
    """Join sets, reusing one that already holds the rest, so that a long chain of units shares a single set."""
    for other in others:
        if not other <= names:
            names = other if names <= other else names | other
    return names


def _check_text(text: str, known: frozenset[str]) -> None:
    for name in references(text):
        if name not in known:
            fix = suggestion(name, known) or (
                " Define it in `vars`, an outer `env` or an earlier job's `outputs`, "
                'or write "$${" for the characters themselves.'
            )
            raise ValueError(f"refers to {quoted(name)}, which has no value here.{fix}")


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
