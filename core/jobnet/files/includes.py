"""`include`: a jobnet's keys, with those of the files that its units name put in place.

`survey` reads each file once and adds up what the whole would come to, so a loop or an explosion is refused before
anything is copied. `expanded` then gives each inclusion a copy of its own, whose lines know where it was included.
"""

from pathlib import Path
from typing import NamedTuple

from jobnet.errors import InputError
from jobnet.files.document import TOO_MANY_UNITS, Blank, FileMapping, Value, Weight, parse_and_weigh
from jobnet.files.fields import no_reference
from jobnet.files.problems import Inclusion, Problems
from jobnet.files.sources import Sources
from jobnet.model.plan import MAX_UNITS
from jobnet.model.variables import process_text
from jobnet.text import quoted

MAX_LEVELS = 64
_ONLY_FOR_ROOTS = ("schedule", "overlap", "notify", "timezone")
_JOINED_BY_NAME = ("env", "defaults")


class IncludingUnit(FileMapping):
    """A unit's own keys, over those of the file that it includes."""

    __slots__ = ("variables",)

    variables: list[FileMapping]
    """For each file, outermost first: a mapping of its `vars`, and of the `with` that was given for it."""


def variable_keys(unit: FileMapping) -> list[FileMapping]:
    return unit.variables if isinstance(unit, IncludingUnit) else []


class _File(NamedTuple):
    path: Path
    identity: str
    keys: FileMapping
    weight: Weight


class _Size(NamedTuple):
    """What a unit holds."""

    units: int = 0
    included: Weight = Weight()


class Includes:
    """The included files of one jobnet."""

    def __init__(self, document: FileMapping, sources: Sources | None, problems: Problems) -> None:
        self._document = document
        self._sources = sources
        self._problems = problems
        self._files: dict[tuple[str, str], _File] = {}
        self._file_of: dict[int, _File] = {}
        """By the id of the unit that includes it."""
        self._sizes: dict[tuple[int, int, int], _Size] = {}
        self._read = Weight()

    def survey(self) -> None:
        """Read the included files, and refuse a jobnet that is too large or too deep before any work is spent on it."""
        errors = len(self._problems.errors)
        path = Path(self._problems.source)
        root = _File(path, self._sources.files.identity(path) if self._sources else "", self._document, Weight())
        self._size(self._document, 1, (root,), self._problems)
        if len(self._problems.errors) > errors:
            self._problems.raise_any()  # Without a file's keys, all else that is found would mislead.

    def expanded(self) -> FileMapping:
        return self._expand(self._document, None) if self._files else self._document

    def _size_of_jobs(self, unit: FileMapping, level: int, trail: tuple[_File, ...], problems: Problems) -> _Size:
        if not isinstance(units := unit.get("jobs"), FileMapping):
            return _Size()
        if level > MAX_LEVELS:
            problems.fatal(units.line, f"This is nested past the limit of {MAX_LEVELS} levels. Flatten it.")
        if (key := (id(units), level, len(trail))) not in self._sizes:
            count, included = len(units), Weight()
            for child in units.values():
                if isinstance(child, FileMapping) and not child.keys().isdisjoint(("jobs", "include", "for_each")):
                    size = self._size(child, level + 1, trail, problems)
                    count, included = count + size.units, included.plus(size.included)
                    if count > MAX_UNITS:
                        problems.fatal(unit.line_of("jobs"), TOO_MANY_UNITS)
                    _check_weight(included, unit.line_of("jobs"), problems)
            self._sizes[key] = _Size(count, included)
        return self._sizes[key]

    def _size(self, unit: FileMapping, level: int, trail: tuple[_File, ...], problems: Problems) -> _Size:
        own = self._size_of_jobs(unit, level, trail, problems)
        match unit.get("for_each"):
            case {"file": str(name)} if self._sources and "\0" not in name:
                self._sources.locate(name, problems.placed(unit.line))
        if isinstance(unit.get("include", Blank()), Blank) or not (file := self._open(unit, trail, problems)):
            return own
        inside = problems.inside(Inclusion(file.path, problems.placed(unit.lines["include"])))
        taken = self._size(file.keys, level, (*trail, file), inside)
        return _Size(own.units + taken.units, own.included.plus(taken.included).plus(file.weight))

    def _open(self, unit: FileMapping, trail: tuple[_File, ...], problems: Problems) -> _File | None:
        name, line = unit["include"], unit.lines["include"]
        try:
            if self._sources is None:
                raise ValueError("No file can be read here. Write the unit in the jobnet itself.")
            if not isinstance(name, str) or not name.strip():
                raise ValueError("Name one file, as in `include: _steps/load.yaml`.")
            path = self._sources.locate(no_reference(process_text(name)), problems.placed(line))
            identity = self._sources.files.identity(path)
            _check_trail(trail, path, identity)
            data = self._sources.read(path)
        except (ValueError, InputError) as error:
            problems.error(line, f"`include`: {error}")
            return None
        # A link to a file from another folder is another file, since the names in it start there.
        if (key := (self._sources.files.identity(path.parent), identity)) not in self._files:
            _check_weight(self._read.plus(Weight(0, len(data))), line, problems)
            keys, weight = _parse_included(data, problems.inside(Inclusion(path, problems.placed(line))))
            self._files[key] = _File(path, identity, keys, weight)
            self._read = self._read.plus(Weight(weight.values, len(data)))
        self._file_of[id(unit)] = self._files[key]
        return self._files[key]

    def _expand(self, unit: FileMapping, inclusion: Inclusion | None) -> FileMapping:
        """A copy of the unit, in which it and all inside it have taken the keys of their files."""
        own = FileMapping(_placed(unit.line, inclusion))
        for key, value in unit.items():
            own.lines[key] = _placed(unit.lines[key], inclusion)
            if key == "jobs" and isinstance(value, FileMapping):
                own[key] = self._expand_jobs(value, inclusion)
            elif not key.startswith("x-"):
                own[key] = _moved(value, inclusion)
        if not (file := self._file_of.get(id(unit))):
            return own
        return _laid_over(own, self._expand(file.keys, Inclusion(file.path, own.lines["include"])))

    def _expand_jobs(self, units: FileMapping, inclusion: Inclusion | None) -> FileMapping:
        copy = FileMapping(_placed(units.line, inclusion))
        for name, unit in units.items():
            copy.lines[name] = _placed(units.lines[name], inclusion)
            copy[name] = self._expand(unit, inclusion) if isinstance(unit, FileMapping) else unit
        return copy


def _check_trail(trail: tuple[_File, ...], path: Path, identity: str) -> None:
    for position, file in enumerate(trail):
        if file.identity == identity:
            loop = " -> ".join([*(other.path.name for other in trail[position:]), path.name])
            raise ValueError(f"These files include each other in a loop: {loop}. Remove one `include`.")
    if len(trail) > MAX_LEVELS:
        raise ValueError(f"This is nested past the limit of {MAX_LEVELS} included files. Flatten it.")


def _check_weight(weight: Weight, line: int, problems: Problems) -> None:
    if weight.is_too_much:
        problems.fatal(
            line, "With its includes written out, this would pass the limits of 1,000,000 units or 256 MiB. Split it."
        )


def _parse_included(data: bytes, problems: Problems) -> tuple[FileMapping, Weight]:
    keys, weight = parse_and_weigh(data, problems)
    if not keys:
        problems.error(1, "This file is empty. Give it a unit's keys, such as `jobs` or `command`.")
    for key in _ONLY_FOR_ROOTS:
        if key in keys:
            problems.error(
                keys.lines[key],
                f"An included file is part of another jobnet, so it cannot have {quoted(key)}. "
                "Move that to the root, or use `wait_for` if this is a jobnet of its own.",
            )
    return keys, weight


def _placed(line: int, inclusion: Inclusion | None) -> int:
    return inclusion.line_in_it(line) if inclusion else line


def _moved(value: Value, inclusion: Inclusion | None) -> Value:
    """The value, with each line in it knowing its file."""
    if inclusion is None or isinstance(value, str):
        return value
    if isinstance(value, list):
        return [_moved(item, inclusion) for item in value]
    copy = FileMapping(inclusion.line_in_it(value.line))
    for key, item in value.items():
        copy[key], copy.lines[key] = _moved(item, inclusion), inclusion.line_in_it(value.lines[key])
    return copy


def _laid_over(own: FileMapping, taken: FileMapping) -> IncludingUnit:
    """The unit's own keys win. Its `env` and `defaults` win name by name."""
    unit, variables = IncludingUnit(own.line), FileMapping(own.lines["include"])
    unit.variables = [variables, *variable_keys(taken)]
    del own["include"]
    taken.pop("name", None)
    for keys, variables_key in ((taken, "vars"), (own, "with")):
        for key, value in keys.items():
            target, under = variables if key == variables_key else unit, unit.get(key)
            if key in _JOINED_BY_NAME and isinstance(value, FileMapping) and isinstance(under, FileMapping):
                under.update(value)
                under.lines.update(value.lines)
            elif under is None or not isinstance(value, Blank):
                target[key], target.lines[key] = value, keys.lines[key]
    return unit
