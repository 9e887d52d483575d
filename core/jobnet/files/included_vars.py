"""The `vars` of an included file, and the `with` that sets them for one unit, kept apart from other uses'."""

from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from jobnet.files.document import FileMapping
from jobnet.files.fields import Text, VariableName
from jobnet.files.includes import variable_keys
from jobnet.files.problems import Problems
from jobnet.files.validation import FileModel, validate
from jobnet.model.plan import Step
from jobnet.model.variables import IncludedVars
from jobnet.text import listed, quoted, suggestion


class _VariableKeys(FileModel):
    vars: dict[VariableName, Text] = Field(default_factory=dict)
    given: dict[VariableName, Text] = Field(default_factory=dict, alias="with")


def included_vars(step: Step, data: FileMapping, problems: Problems) -> tuple[IncludedVars, ...]:
    """One for each of the unit's `variable_keys`. The step must have its outputs, and the steps inside it."""
    return tuple(_read(step, keys, problems) for keys in variable_keys(data))


def _read(step: Step, data: FileMapping, problems: Problems) -> IncludedVars:
    if not data or not (keys := validate(_VariableKeys, data, problems)):
        return IncludedVars()
    for name in keys.given.keys() - keys.vars.keys():
        known = f" It has {listed(list(keys.vars), 10)}." if keys.vars else " Add it there, or use `env`."
        problems.error(
            data.line_of("with", name),
            f"`with` sets {quoted(name)}, which is not in the included file's `vars`."
            f"{suggestion(name, keys.vars) or known}",
        )
    for name in keys.vars.keys() & _outputs(step):
        problems.error(
            data.line_of("vars", name),
            f"{quoted(name)} is in both `vars` and `outputs` of an included file, so `with` would hide the output, "
            "or one use of the file would change the value for the next. Rename one.",
        )
    return IncludedVars(keys.given, {name: text for name, text in keys.vars.items() if name not in keys.given})


def check_own_outputs_win(units: FileMapping, steps: Sequence[Step], order: Sequence[int], problems: Problems) -> None:
    """Of several jobs that wrote an output, the one furthest down the file wins.

    So an included jobnet that comes after a unit below it would read that unit's value in place of its own.
    `order` has each of the sibling `steps` behind those in its `after`.
    """
    if all(earlier < position for position, step in enumerate(steps) for earlier in step.after):
        return
    at_risk = [_outputs_of_included_jobnets(step) for step in steps]
    written = [_outputs(step) for step in steps]
    writers = Counter(name for names in written for name in names)
    for name in {name for names in at_risk for name in names if writers[name] > 1}:
        lowest: dict[int, int] = {}  # For each step, the last position that writes the name, among it and its upstream.
        for position in order:
            own = position if name in written[position] else -1
            lowest[position] = max([own, *(lowest[earlier] for earlier in steps[position].after)])
            if name in at_risk[position] and lowest[position] > position:
                unit, other = quoted(steps[position].name), quoted(steps[lowest[position]].name)
                problems.error(
                    units.lines[steps[position].name],
                    f"The included jobs in {unit} would get the output {name} of {other} in place of their own, "
                    f"since the value from furthest down the file wins. Move {unit} below {other}.",
                )


def _outputs(step: Step) -> set[str]:
    return {name for inner in step.walk() for name in inner.outputs}


def _outputs_of_included_jobnets(step: Step) -> set[str]:
    if step.included_vars and step.steps:
        return _outputs(step)
    return set().union(*map(_outputs_of_included_jobnets, step.steps))
