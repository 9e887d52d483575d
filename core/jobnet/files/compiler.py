"""From a jobnet file to its `Plan`: this module runs every check, and builds a `Step` for each unit."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from jobnet.errors import InputError, as_input_error
from jobnet.files import dependencies
from jobnet.files.clock_times import check_clock_times
from jobnet.files.commands import settle_commands
from jobnet.files.document import MAX_UNITS, TOO_MANY_UNITS, FileMapping, Value, parse, read_bytes
from jobnet.files.fields import no_reference, unit_name
from jobnet.files.for_each import read_items
from jobnet.files.jobnet_file import JobnetFile, UnitKeys
from jobnet.files.problems import Problems
from jobnet.files.references import all_units, check_names_exist, check_references, defined_names
from jobnet.files.schedule_keys import compile_rule
from jobnet.files.unreplaced import Unreplaced
from jobnet.files.validation import validate
from jobnet.model.placement import parse_exec_agent
from jobnet.model.plan import Numbers, Plan, Retry, Step, Subscription
from jobnet.model.schedule import Rule
from jobnet.model.variables import NOT_A_PATTERN, looks_like_pattern, process_text
from jobnet.text import listed, quoted, suggestion

MAX_LEVELS = 64


@dataclass
class Jobnet:
    """A jobnet file that passed every check, with its plan."""

    plan: Plan
    file: JobnetFile
    document: FileMapping
    """The file as it was typed, which knows the line of each key."""
    warnings: list[str]
    rule: Rule | None = None
    """The file's `schedule`, with the calendar read in."""

    def require_channels(self, known: Collection[str], source: str) -> None:
        """Refuse a `notify` that names a channel which the manager does not define."""
        problems = Problems(source)
        for position, entry in enumerate(self.file.notify):
            if entry.channel not in known:
                fix = suggestion(entry.channel, known) or " Add it to `channels` in the manager's file."
                line = self.document.line_of("notify", position, "channel")
                problems.error(line, f"The manager defines no channel {quoted(entry.channel)}.{fix}")
        problems.raise_any()


def load_jobnet(path: Path, variables: Mapping[str, str] | None = None) -> Jobnet:
    """Read and check a file. `variables` override its `vars`. Raises one InputError that lists every problem."""
    return parse_jobnet(read_bytes(path), str(path), variables, folder=path.parent)


def parse_jobnet(
    data: bytes, source: str, variables: Mapping[str, str] | None = None, folder: Path | None = None
) -> Jobnet:
    """`load_jobnet` for bytes. `source` names them in messages. Without a `folder`, no other file is read."""
    problems = Problems(source)
    document = parse(data, problems)
    _count_units(document, 1, {}, problems)
    file = validate(JobnetFile, document, problems)
    root = Step(Path(source).stem)
    _Compiler(problems, folder).fill(root, document)
    if file and not file.name:
        _check_name(root.name, 1, problems, " It comes from the file's name: add a `name`.")
    schedule = file.schedule if file else None
    rule = compile_rule(schedule, document.line_of("schedule"), folder, problems) if schedule else None
    if file:
        _copy_shared(file, root, document, problems)
    timezone = (file.timezone or (schedule.timezone if schedule else "")) if file else ""
    if file:
        check_clock_times(root, document, timezone, rule, problems)
    settle_commands(root, document, problems)
    defined = defined_names(root, document)
    unreplaced = Unreplaced(defined, problems)
    for step, keys in all_units(root, document):
        unreplaced.in_step(step, keys)
    declared = unreplaced.in_vars(file.vars, document) if file else {}
    if problems.errors:
        check_names_exist(root, document, defined, problems)
    problems.raise_any()
    assert file
    dependencies.check_links(root, document.line_of("jobs"), problems)
    root.name = file.name or root.name
    values = _override(declared, variables or {})
    check_references(root, document, values, problems)
    problems.raise_any()
    notify = tuple(Subscription(entry.channel, tuple(entry.on)) for entry in file.notify)
    plan = Plan(root, values, file.overlap_policy(), root.deadline_ms, notify, timezone)
    root.deadline_ms = None
    return Jobnet(plan, file, document, problems.warnings, rule)


def _count_units(unit: Value, level: int, seen: dict[tuple[int, int], int], problems: Problems) -> int:
    """Refuse a file that is too large or too deep before any work is spent on its units."""
    if not isinstance(unit, FileMapping) or not isinstance(units := unit.get("jobs"), FileMapping):
        return 0
    if level > MAX_LEVELS:
        problems.fatal(units.line, f"This is nested past the limit of {MAX_LEVELS} levels. Flatten it.")
    if (key := (id(units), level)) not in seen:
        seen[key] = sum(1 + _count_units(child, level + 1, seen, problems) for child in units.values())
        if seen[key] > MAX_UNITS:
            problems.fatal(unit.line_of("jobs"), TOO_MANY_UNITS)
    return seen[key]


class _Compiler:
    """Validates one unit at a time, so that a mistake in one hides none in the others."""

    def __init__(self, problems: Problems, folder: Path | None) -> None:
        self._problems = problems
        self._folder = folder
        self._item_files: dict[Path, tuple[str, ...]] = {}

    def fill(self, jobnet: Step, data: FileMapping) -> int:
        """Give the jobnet its steps. Returns how many units one copy of the jobnet holds."""
        units = data.get("jobs")
        if not isinstance(units, FileMapping) or not units:
            shape = ", not a list: drop each `- `" if isinstance(units, list) else ""
            self._problems.error(data.line_of("jobs"), f"A jobnet needs `jobs`, with each unit under its name{shape}.")
            return 0
        errors, steps, total = len(self._problems.errors), [], 0
        after = dependencies.predecessors(units, self._problems)
        earliest_first = dependencies.earliest_first(units, after, self._problems)
        for (name, unit), own in zip(units.items(), after, strict=True):
            steps.append(step := Step(str(name), after=own))
            total += self._compile(step, unit, units.lines[name])
            if total > MAX_UNITS:
                self._problems.fatal(units.lines[name], TOO_MANY_UNITS)
        jobnet.steps = tuple(steps)
        for step in steps:
            step.offset = jobnet.size - 1
            jobnet.size += step.span
        if len(self._problems.errors) == errors:
            dependencies.check_conditions(units, steps, earliest_first, self._problems)
        return total

    def _compile(self, step: Step, data: Value, line: int) -> int:
        """Fill in the step from its keys. Returns how many units it comes to, with all its copies."""
        _check_name(step.name, line, self._problems)
        if not isinstance(data, FileMapping):
            fix = ' Put a space after ":".' if isinstance(data, str) and ":" in data else ""
            self._problems.error(line, f"{quoted(step.name)} needs keys under it, such as `command: ./run.sh`.{fix}")
            return 1
        data.line = line
        inside = self.fill(step, data) if isinstance(data.get("jobs"), FileMapping | list) else 0
        if unit := validate(UnitKeys, data, self._problems):
            if unit.jobs is not None and not isinstance(data["jobs"], FileMapping | list):
                self.fill(step, data)
            _copy_shared(unit, step, data, self._problems)
            _copy_own(unit, step)
            if step.wait_file and looks_like_pattern(step.wait_file):
                self._problems.warn(data.line_of("wait_for"), f"{quoted(step.wait_file)}: {NOT_A_PATTERN}")
            if unit.for_each is not None:
                step.items = self._items(unit.for_each, data.line_of("for_each"))
        return step.copies * (1 + inside)

    def _items(self, source: Numbers | tuple[str, ...] | Path, line: int) -> Numbers | tuple[str, ...]:
        if not isinstance(source, Path):
            return source
        try:
            if self._folder is None:
                raise ValueError("cannot read a file here. List the items in the jobnet itself.")
            if source not in self._item_files:
                self._item_files[source] = read_items(self._folder / source)
        except ValueError as error:
            self._problems.error(line, f"`for_each` {error}")
        return self._item_files.get(source, ())


def _check_name(name: str, line: int, problems: Problems, more: str = "") -> None:
    try:
        no_reference(unit_name(process_text(name)))
    except ValueError as error:
        problems.error(line, f"{error}{more}")


def _copy_shared(unit: UnitKeys | JobnetFile, step: Step, data: FileMapping, problems: Problems) -> None:
    """Copy the keys that both a unit and the root may have."""
    step.description, step.exec_agent, step.env = unit.description, unit.exec_agent, unit.env or None
    step.workdir, step.user, step.max_parallel = unit.workdir, unit.user, unit.max_parallel
    step.shell, step.nice = unit.shell or (), unit.nice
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
        step.wait_file, step.wait_jobnet = unit.wait_for.file, unit.wait_for.jobnet
        step.awaited_dates = unit.wait_for.awaited_dates()
    if unit.exit_codes:
        step.success, step.warning = unit.exit_codes.success, unit.exit_codes.warning or ()
    if unit.retry:
        step.retry = Retry(unit.retry.times, unit.retry.delay or 0, tuple(unit.retry.on))


def _override(declared: dict[str, str], given: Mapping[str, str]) -> dict[str, str]:
    for name, value in given.items():
        if name not in declared:
            fix = suggestion(name, declared) or (f" It has {listed(list(declared), 10)}." if declared else "")
            raise InputError(f"Cannot set {quoted(name)}: it is not in the jobnet's `vars`.{fix}")
        with as_input_error(f"The value for {name} "):
            process_text(value)
    return {**declared, **given}
