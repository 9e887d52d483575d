"""Judgment jobs. One that tests an exit code needs no unit: it becomes the `when` of its dependent."""

import operator

from jobnet_manager.tools.importing.entries import shown
from jobnet_manager.tools.jp1 import commands, macros
from jobnet_manager.tools.jp1.jobs import ALL_CODES, exit_codes
from jobnet_manager.tools.jp1.relations import Sibling
from jobnet_manager.tools.jp1.unit_reader import UnitReader

_KIND = "judgment job"
_COMPARISONS = ("gt", "ge", "lt", "le", "eq", "ne")
_KEYS = ("ej", "ejc", "ejl", "ejh", "ejm", "eju", "ejf")


def convert(judgment: Sibling, has_agent: bool) -> bool:
    """Returns whether the judgment job stays a unit. `has_agent` says that a jobnet above it names an exec agent."""
    job = judgment.reader
    test = job.choice("ej", (*_COMPARISONS, "ri", "ro", "ef", "nf"), "gt")
    of_file = test in ("ef", "nf")
    codes = [0] if of_file else _codes(job, test)
    job.entry.keys |= _file_test(judgment, test, has_agent) if of_file else {"command": commands.PLACEHOLDER}
    job.take(*_KEYS)
    if problem := _misfit(judgment, of_file):
        job.mark(_KIND, problem)
    else:
        _pass_successors_to_dependent(judgment)
    if marked := bool(job.finish()):
        job.keep_as_comment([parameter for parameter in job.unit.parameters if parameter.key in _KEYS])
    for dependent in judgment.dependents if of_file or not marked else ():
        dependent.reader.entry.keys["when"] = {"exit_code": exit_codes(codes)}
        if not of_file:
            _fold_into(dependent, judgment)
    return of_file or marked


def _pass_successors_to_dependent(judgment: Sibling) -> None:
    """Make the judgment's successors follow its dependent, which lets them run whether it ends well or is bypassed."""
    [dependent] = judgment.dependents
    for successor in judgment.successors.keys() - {dependent}:
        del successor.after[judgment]
        successor.after[dependent] = None


def _fold_into(dependent: Sibling, judgment: Sibling) -> None:
    dependent.after = judgment.after
    entry = judgment.reader.entry
    described = f": {entry.keys['description']}" if "description" in entry.keys else "."
    dependent.reader.entry.comments[:0] = [f"`when` is the judgment job {entry.name}{described}", *entry.comments]


def _codes(job: UnitReader, test: str) -> list[int]:
    if test in _COMPARISONS:
        value = job.number("ejc") or 0
        return [code for code in ALL_CODES if getattr(operator, test)(code, value)]
    low, high = job.number("ejl"), job.number("ejh")
    ends = job.choice("ejm", ("ge", "gt"), "ge"), job.choice("eju", ("le", "lt"), "le")
    if low is None or high is None:
        job.mark(_KIND, f"`ej={test}` needs both `ejl` and `ejh`.", "ej")
        return []
    if test == "ro" and ends != ("ge", "le"):
        job.mark(_KIND, "What `ejm` and `eju` mean outside a range is not known.", "ej")
    inside = range(low + (ends[0] == "gt"), high + (ends[1] == "le"))
    return [code for code in ALL_CODES if (code in inside) == (test == "ri")]


def _file_test(judgment: Sibling, test: str, has_agent: bool) -> dict[str, object]:
    job = judgment.reader
    if not (file := job.text("ejf")).startswith(("/", "?AJS2")):
        job.mark(_KIND, f"{shown(f'ejf={file}')} is not a full Unix path.", "ejf")
    elif has_agent or any(earlier.reader.has("ex") for earlier in judgment.after):
        job.mark(_KIND, "On which host JP1 looks for the file is not known. Set `exec_agent` to it.", "ejf")
    command = f"test {'! ' if test == 'nf' else ''}-e {macros.as_word(file, 'ejf', job)}"
    return {"command": command, "exit_codes": {"success": "0..1"}}


def _misfit(judgment: Sibling, of_file: bool) -> str | None:
    """Why the judgment's relations cannot be written as a `when`, or None if they can."""
    if len(judgment.dependents) != 1:
        return f"It needs one dependent job (`con`), and has {len(judgment.dependents)}."
    [dependent] = judgment.dependents
    if len(dependent.after) > 1 or dependent.successors or dependent.reader.unit.type == "jdj":
        return f"Its dependent {shown(dependent.name)} has relations of its own, or is a judgment job."
    if any(sibling.reader.unit.is_recovery for sibling in [judgment, *judgment.successors]):
        return "How JP1 combines a judgment with a recovery unit is not known."
    tested = [earlier.reader.unit.type for earlier in judgment.after]
    if not of_file and (len(tested) != 1 or tested[0] not in ("j", "pj", "qj") or not _is_direct(judgment)):
        return "`when` can test the exit code only of one job directly before it."
    return None


def _is_direct(judgment: Sibling) -> bool:
    """Whether JP1 put the judgment straight after a job, and not after another judgment's dependent."""
    return all(judgment in earlier.successors and not earlier.reader.unit.units for earlier in judgment.after)
