"""A folder of jobnets, as `jobnet deploy` and `jobnet check` read it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from jobnet.errors import InputError
from jobnet.files.compiler import Draft, Jobnet
from jobnet.files.problems import MOST_PROBLEMS
from jobnet.files.sources import Files, FilesInMemory, FilesOnDisk, Sources
from jobnet.model.circles import find_circle, jobnet_waits
from jobnet.model.nodes import Node
from jobnet.model.resolution import settable_names
from jobnet.text import printable, quoted, suggestion

_ENDINGS = (".yaml", ".yml", ".json")
_LEFT_OUT = ("_", ".")


def load_folder(folder: Path, variables: Mapping[str, str] | None = None) -> list[Jobnet]:
    """Read and check every jobnet under a folder, in the order of their paths.

    Each takes those of the `variables` that it declares. Raises one InputError that lists the problems of all files.
    """
    return _load(str(folder), _paths(folder, set()), FilesOnDisk(), variables or {})


def parse_folder(contents: Mapping[str, bytes], variables: Mapping[str, str] | None = None) -> list[Jobnet]:
    """`load_folder` for files that were sent, each under its path in the folder. No other file is read."""
    paths = sorted({Path(os.path.normpath(name)) for name in contents if name.lower().endswith(_ENDINGS)})
    shown = [path for path in paths if not any(part.startswith(_LEFT_OUT) for part in path.parts)]
    return _load("the folder", shown, FilesInMemory(contents), variables or {})


def _load(folder: str, paths: Iterable[Path], files: Files, variables: Mapping[str, str]) -> list[Jobnet]:
    errors: list[str] = []
    jobnets = []
    for draft in _drafts(paths, files, errors):
        with _gathered(errors):
            jobnets.append(draft.compile(variables, only_declared=True))
    errors += _repeated_names(jobnets)
    if not errors and not jobnets:
        endings = (
            "no .yaml, .yml or .json file, other than cluster files and those under a name that starts with _ or ."
        )
        raise InputError(printable(f"There is no jobnet in {folder}: it has {endings}"))
    errors = errors or [*_undeclared(jobnets, variables, folder), *_circle(jobnets)]
    if errors:
        raise _as_one(errors)
    _warn_of_unknown_units(jobnets)
    return jobnets


@contextmanager
def _gathered(errors: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        errors += str(error).splitlines()
        if len(errors) > MOST_PROBLEMS:
            raise _as_one(errors) from None


def _as_one(errors: list[str]) -> InputError:
    more = [f"Stopped after {MOST_PROBLEMS} problems."] if len(errors) > MOST_PROBLEMS else []
    return InputError("\n".join([*dict.fromkeys(errors[:MOST_PROBLEMS]), *more]))


def _drafts(paths: Iterable[Path], files: Files, errors: list[str]) -> list[Draft]:
    """The files that are jobnets. Only when all are read is it known which ones are parts of others."""
    read: dict[Path, Draft | InputError] = {}
    named: dict[Path, set[str]] = {}
    for path in paths:
        sources = Sources(path.parent, files)
        named[path] = sources.named
        try:
            read[path] = Draft(files.read(path), str(path), sources)
        except InputError as error:
            read[path] = error
    drafts = []
    for path in _not_parts(named, files):
        with _gathered(errors):
            if isinstance(draft := read[path], InputError):
                raise draft
            if draft.document.keys() & {"jobs", "include"}:
                drafts.append(draft)
            elif "hosts" not in draft.document:
                fix = "If this file is not a jobnet, start its name or its folder's with _."
                raise InputError(printable(f"{path}:1: A jobnet needs `jobs`. {fix}"))
    return drafts


def _paths(folder: Path, seen: set[str]) -> Iterator[Path]:
    """Links are followed, but no folder is listed twice. What cannot be read is an error, or it could be pruned."""
    if (real_path := os.path.realpath(folder)) in seen:
        return
    seen.add(real_path)
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith(_LEFT_OUT))
        folders = set(filter(Path.is_dir, entries))
    except OSError as error:
        raise InputError(printable(f"Cannot read {error.filename}: {error.strerror}.")) from None
    for path in entries:
        if path in folders:
            yield from _paths(path, seen)
        elif path.name.lower().endswith(_ENDINGS) or not path.exists():
            yield path


def _not_parts(named: dict[Path, set[str]], files: Files) -> list[Path]:
    """The files that no jobnet names. Those that only name each other are kept, so that their loop is reported."""
    real = {path: files.identity(path) for path in named}
    by_any = set().union(*named.values())
    parts = set().union(*(named[path] for path in named if real[path] not in by_any))
    return [path for path in named if real[path] not in parts]


def _repeated_names(jobnets: list[Jobnet]) -> Iterator[str]:
    first: dict[str, Jobnet] = {}
    for jobnet in jobnets:
        if (other := first.setdefault(jobnet.plan.name, jobnet)) is not jobnet:
            message = f"{other.source} is named {quoted(jobnet.plan.name)} too. Give one of them another `name`."
            yield jobnet.located(jobnet.document.line_of("name"), message)


def _undeclared(jobnets: list[Jobnet], variables: Mapping[str, str], folder: str) -> Iterator[str]:
    taken = {name for jobnet in jobnets for name in jobnet.overrides}
    if unknown := [name for name in variables if name not in taken]:
        declared = {name for jobnet in jobnets for name in settable_names(jobnet.plan.root, jobnet.plan.vars)}
        for name in unknown:
            fix = suggestion(name, declared) or " Leave it out, or add it to one."
            yield printable(f"Cannot set {quoted(name)}: no jobnet in {folder} has it in its `vars`.{fix}")


def _circle(jobnets: list[Jobnet]) -> Iterator[str]:
    if circle := find_circle(jobnet.plan for jobnet in jobnets):
        first = circle.waits[0]
        jobnet = next(jobnet for jobnet in jobnets if jobnet.plan.name == first.name)
        yield jobnet.located(jobnet.line_of(first.job, "wait_for"), str(circle))


def _warn_of_unknown_units(jobnets: list[Jobnet]) -> None:
    roots = {jobnet.plan.name: Node(jobnet.plan.root) for jobnet in jobnets}
    for jobnet in jobnets:
        for wait in jobnet_waits(jobnet.plan):
            if wait.awaited in roots and not roots[wait.awaited].find_or_its_maker(wait.unit):
                message = f"{quoted(wait.awaited)} has no unit {quoted(wait.unit)}, so this wait cannot end well."
                warning = jobnet.located(jobnet.line_of(wait.job, "wait_for", "unit"), message)
                if warning not in jobnet.warnings:
                    jobnet.warnings.append(warning)
