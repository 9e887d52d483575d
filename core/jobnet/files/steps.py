"""Building a `Step` from the keys of each unit."""

from pathlib import Path

from pydantic import ValidationError

from jobnet.files import dependencies
from jobnet.files.document import TOO_MANY_UNITS, FileMapping, Value
from jobnet.files.fields import no_reference, unit_name
from jobnet.files.for_each import FromOutput, read_items
from jobnet.files.included_vars import check_own_outputs_win, included_vars
from jobnet.files.jobnet_file import DefaultKeys, JobnetFile, UnitKeys
from jobnet.files.problems import Problems
from jobnet.files.sources import Sources
from jobnet.files.validation import validate
from jobnet.model.placement import parse_exec_agent
from jobnet.model.plan import MAX_UNITS, Numbers, Retry, Step
from jobnet.model.variables import NOT_A_PATTERN, looks_like_pattern, process_text
from jobnet.text import quoted

_Defaults = dict[str, object]
"""The values of `defaults` that reach a unit, by their keys."""


class StepBuilder:
    """Validates one unit at a time, so that a mistake in one hides none in the others."""

    def __init__(self, problems: Problems, sources: Sources | None) -> None:
        self._problems = problems
        self._sources = sources
        self._item_files: dict[Path, tuple[str, ...]] = {}

    def fill(self, jobnet: Step, data: FileMapping, defaults: _Defaults) -> int:
        """Give the jobnet its steps. Returns how many units one copy of the jobnet holds."""
        units = data.get("jobs")
        if not isinstance(units, FileMapping) or not units:
            shape = ", not a list: drop each `- `" if isinstance(units, list) else ""
            self._problems.error(data.line_of("jobs"), f"A jobnet needs `jobs`, with each unit under its name{shape}.")
            return 0
        errors, steps, total = len(self._problems.errors), [], 0
        defaults = defaults | _own_defaults(data)
        after = dependencies.predecessors(units, self._problems)
        earliest_first = dependencies.earliest_first(units, after, self._problems)
        for (name, unit), own in zip(units.items(), after, strict=True):
            steps.append(step := Step(str(name), after=own))
            total += self._compile(step, unit, units.lines[name], defaults)
            if total > MAX_UNITS:
                self._problems.fatal(units.lines[name], TOO_MANY_UNITS)
        jobnet.steps = tuple(steps)
        for step in steps:
            step.offset = jobnet.size - 1
            jobnet.size += step.span
        if len(self._problems.errors) == errors:
            dependencies.check_conditions(units, steps, earliest_first, self._problems)
            check_own_outputs_win(units, steps, earliest_first, self._problems)
        return total

    def _compile(self, step: Step, data: Value, line: int, defaults: _Defaults) -> int:
        """Fill in the step from its keys. Returns how many units it comes to, with all its copies."""
        check_name(step.name, line, self._problems)
        if not isinstance(data, FileMapping):
            fix = ' Put a space after ":".' if isinstance(data, str) and ":" in data else ""
            self._problems.error(line, f"{quoted(step.name)} needs keys under it, such as `command: ./run.sh`.{fix}")
            return 1
        if step.name.startswith("x-"):
            fix = "If it is only there for an anchor, move it out of `jobs`."
            self._problems.warn(line, f"{quoted(step.name)} is a unit's name and not a key, so it will run. {fix}")
        data.line = line
        inside = self.fill(step, data, defaults) if isinstance(data.get("jobs"), FileMapping | list) else 0
        if unit := validate(UnitKeys, data, self._problems):
            if unit.jobs is not None and not isinstance(data["jobs"], FileMapping | list):
                self.fill(step, data, defaults)
            if unit.command and defaults:
                unit = unit.model_copy(update={key: defaults[key] for key in defaults.keys() - unit.model_fields_set})
            copy_shared(unit, step, data, self._problems)
            _copy_own(unit, step)
            if step.wait_file and looks_like_pattern(step.wait_file):
                self._problems.warn(data.line_of("wait_for"), f"{quoted(step.wait_file)}: {NOT_A_PATTERN}")
            if isinstance(unit.for_each, FromOutput):
                step.items_from = unit.for_each.name
            elif unit.for_each is not None:
                step.items = self._items(unit.for_each, data.line_of("for_each"))
        step.included_vars = included_vars(step, data, self._problems)
        return step.copies * (1 + inside)

    def _items(self, source: Numbers | tuple[str, ...] | Path, line: int) -> Numbers | tuple[str, ...]:
        if not isinstance(source, Path):
            return source
        try:
            if self._sources is None:
                raise ValueError("cannot read a file here. List the items in the jobnet itself.")
            if (path := self._sources.locate(source, line)) not in self._item_files:
                self._item_files[path] = read_items(path, self._sources)
        except ValueError as error:
            self._problems.error(line, f"`for_each` {error}")
            return ()
        return self._item_files[path]


def _own_defaults(jobnet: FileMapping) -> _Defaults:
    try:
        keys = DefaultKeys.model_validate(jobnet.get("defaults", {}))
    except ValidationError:  # Reported with the jobnet's other keys.
        return {}
    return {key: getattr(keys, key) for key in keys.model_fields_set}


def check_name(name: str, line: int, problems: Problems, more: str = "") -> None:
    try:
        no_reference(unit_name(process_text(name)))
    except ValueError as error:
        problems.error(line, f"{error}{more}")


def copy_shared(unit: UnitKeys | JobnetFile, step: Step, data: FileMapping, problems: Problems) -> None:
    """Copy the keys that both a unit and the root may have."""
    step.description, step.exec_agent, step.env = unit.description, unit.exec_agent, unit.env or None
    step.workdir, step.user, step.max_parallel = unit.workdir, unit.user, unit.max_parallel
    step.shell, step.nice, step.secrets = unit.shell or (), unit.nice, tuple(unit.secrets)
    step.priority = unit.priority or 0
    step.hold, step.not_before_minute = unit.hold, unit.not_before
    step.deadline_ms, step.deadline_minute = unit.deadline or (None, None)
    if step.steps and "${" not in step.exec_agent and parse_exec_agent(step.exec_agent).class_name:
        problems.warn(
            data.line_of("exec_agent"),
            "A jobnet's `exec_agent` may not name a class: every job in it will fail to start. "
            "Move the class to its jobs.",
        )


def _copy_own(unit: UnitKeys, step: Step) -> None:
    """Copy the keys that only a unit may have."""
    step.command, step.outputs, step.uses = unit.command or "", tuple(unit.outputs or ()), unit.uses or ""
    step.timeout_ms, step.estimate_ms = unit.timeout, unit.estimate
    if unit.when:
        step.when, step.when_codes = unit.when
    if unit.wait_for:
        unit.wait_for.fill(step)
    if unit.exit_codes:
        step.success, step.warning = unit.exit_codes.success, unit.exit_codes.warning or ()
    if unit.retry:
        step.retry = Retry(unit.retry.times, unit.retry.delay or 0, tuple(unit.retry.on))
