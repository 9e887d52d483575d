"""From a jobnet file to its `Plan`: this module runs every check in turn."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from jobnet.errors import InputError, as_input_error
from jobnet.files import dependencies
from jobnet.files.clock_times import check_clock_times
from jobnet.files.commands import settle_commands
from jobnet.files.document import FileMapping, parse, read_bytes
from jobnet.files.included_vars import included_vars
from jobnet.files.includes import Includes
from jobnet.files.item_sources import check_item_sources
from jobnet.files.jobnet_file import JobnetFile
from jobnet.files.problems import Problems
from jobnet.files.references import all_units, check_names_exist, check_references, defined_names
from jobnet.files.schedule_keys import compile_rule
from jobnet.files.sources import FilesOnDisk, Sources
from jobnet.files.steps import StepBuilder, check_name, copy_shared
from jobnet.files.unreplaced import Unreplaced
from jobnet.files.validation import validate
from jobnet.files.wait_keys import with_values
from jobnet.model.nodes import Node
from jobnet.model.plan import Plan, Step, Subscription
from jobnet.model.resolution import settable_names
from jobnet.model.schedule import FILE_VARIABLE, Rule
from jobnet.model.variables import process_text
from jobnet.text import listed, quoted, suggestion


@dataclass
class Jobnet:
    """A jobnet file that passed every check, with its plan."""

    plan: Plan
    file: JobnetFile
    document: FileMapping
    """The keys as they were typed, included ones too, each with its line."""
    warnings: list[str]
    rule: Rule | None
    """The file's `schedule`, with the calendar read in."""
    source: str
    """The file's name, as the user gave it."""
    sources: dict[str, str]
    """The text of every file that was read, by its path from this one's folder. Its own comes first."""
    overrides: dict[str, str]
    """The values from `--set` that it took."""

    def line_of(self, unit: Node, *keys: str) -> int:
        path = [part for node in unit.lineage()[1:] if not node.is_copy for part in ("jobs", node.step.name)]
        return self.document.line_of(*path, *keys)

    def located(self, line: int, message: str) -> str:
        """The message, behind the file and number of one of the document's lines."""
        return Problems(self.source).located(line, message)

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
    return Draft(data, source, None if folder is None else Sources(folder, FilesOnDisk())).compile(variables or {})


class Draft:
    """A file that is read, with all that it includes, but not yet checked. Its `sources` know which files it names."""

    def __init__(self, data: bytes, source: str, sources: Sources | None) -> None:
        self._data = data
        self._sources = sources
        self._problems = Problems(source)
        self.document = parse(data, self._problems)
        match self.document.get("schedule"):
            case {"calendar": str(name) | {"file": str(name)}} if sources and "\0" not in name:
                sources.locate(name, 1)
        self._includes = Includes(self.document, sources, self._problems)
        self._includes.survey()

    def compile(self, variables: Mapping[str, str], only_declared: bool = False) -> Jobnet:
        """A name in `variables` that the jobnet does not declare is an error, or with `only_declared` left aside."""
        problems, document = self._problems, self._includes.expanded()
        file = validate(JobnetFile, document, problems)
        root = Step(Path(problems.source).stem)
        StepBuilder(problems, self._sources).fill(root, document, {})
        root.included_vars = included_vars(root, document, problems)
        rule, timezone = self._read_root(file, root, document) if file else (None, "")
        settle_commands(root, document, problems)
        declared = _settle_texts(root, file.vars if file else {}, document, problems)
        if rule and rule.on_file:
            declared[FILE_VARIABLE] = ""
        problems.raise_any()
        assert file
        dependencies.check_links(root, document.line_of("jobs"), problems)
        check_item_sources(root, document, problems)
        overrides = _overrides(settable_names(root, declared), variables, only_declared)
        check_references(root, document, declared | overrides, problems)
        rule = rule and with_values(rule, declared | overrides, document, problems)
        problems.raise_any()
        notify = tuple(Subscription(entry.channel, tuple(entry.on)) for entry in file.notify)
        plan = Plan(root, declared | overrides, file.overlap_policy(), root.deadline_ms, notify, timezone)
        plan.given, root.deadline_ms = tuple(overrides), None
        texts = {Path(problems.source).name: self._data.decode("utf-8-sig")}
        texts |= self._sources.texts() if self._sources else {}
        return Jobnet(plan, file, document, problems.warnings, rule, problems.source, texts, overrides)

    def _read_root(self, file: JobnetFile, root: Step, document: FileMapping) -> tuple[Rule | None, str]:
        """Give the root its own keys. Returns the schedule's rule, and the zone of the clock times."""
        problems, schedule = self._problems, file.schedule
        if not file.name:
            check_name(root.name, 1, problems, " It comes from the file's name: add a `name`.")
        root.name = file.name or root.name
        copy_shared(file, root, document, problems)
        rule = compile_rule(schedule, document.line_of("schedule"), self._sources, problems) if schedule else None
        if rule and rule.on_file and file.overlap == "skip":
            fix = "Use `queue` to take them one at a time, or `allow`."
            problems.error(document.line_of("overlap"), f"`overlap: skip` would lose the files of `on_file`. {fix}")
        timezone = file.timezone or (schedule.timezone if schedule else "")
        check_clock_times(root, document, timezone, rule, problems)
        return rule, timezone


def _settle_texts(root: Step, variables: dict[str, str], document: FileMapping, problems: Problems) -> dict[str, str]:
    """Check the dollars in the steps' texts and in the root's `vars`. Returns those as the plan holds them."""
    defined = defined_names(root, document)
    unreplaced = Unreplaced(defined, problems)
    for step, keys in all_units(root, document):
        unreplaced.in_step(step, keys)
    declared = unreplaced.in_vars(variables, document)
    if problems.errors:
        check_names_exist(root, document, defined, problems)
    return declared


def _overrides(declared: list[str], given: Mapping[str, str], only_declared: bool) -> dict[str, str]:
    """In the order of the file, so that the order of the options cannot make a plan differ."""
    taken = {name: given[name] for name in declared if name in given}
    for name, value in given.items():
        if name not in taken and not only_declared:
            fix = suggestion(name, declared) or (f" It has {listed(declared, 10)}." if declared else "")
            raise InputError(f"Cannot set {quoted(name)}: it is not in the jobnet's `vars`.{fix}")
        with as_input_error(f"The value for {name} "):
            process_text(value)
    return taken
