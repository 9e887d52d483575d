"""The `vars` of an included file, and the `with` that sets them for one unit."""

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
    for name in keys.vars.keys() & {name for inner in step.walk() for name in inner.outputs}:
        problems.error(
            data.line_of("vars", name),
            f"{quoted(name)} is in both `vars` and `outputs` of an included file, so `with` would hide the output, "
            "or one use of the file would change the value for the next. Rename one.",
        )
    return IncludedVars(keys.given, {name: text for name, text in keys.vars.items() if name not in keys.given})
