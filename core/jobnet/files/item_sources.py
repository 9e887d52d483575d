"""The check that each `for_each: {output: NAME}` has exactly one job upstream that writes its items.

The two steps are then tied together, by `Step.items_source` and `Step.lists`.
"""

from graphlib import TopologicalSorter
from typing import NamedTuple, cast

from jobnet.files.document import FileMapping
from jobnet.files.problems import Problems
from jobnet.model.plan import Step
from jobnet.text import quoted, suggestion


class _Writer(NamedTuple):
    """A job that has an output."""

    path: str
    step: Step
    repeated_by: str = ""
    """The path of a `for_each` that makes several of it."""


_Writers = dict[str, tuple[_Writer, ...]]
"""By the output's name. Two are enough to refuse a name, so no more are kept."""


def check_item_sources(root: Step, data: FileMapping, problems: Problems) -> None:
    if wanted := {step.items_from for step in root.walk() if step.items_from}:
        _Check(root, wanted, problems).inside(root, data, "", {})


class _Check:
    def __init__(self, root: Step, wanted: set[str], problems: Problems) -> None:
        self._wanted = wanted
        self._all_outputs = {name for step in root.walk() for name in step.outputs}
        self._problems = problems

    def inside(self, jobnet: Step, data: FileMapping, prefix: str, outer: _Writers) -> _Writers:
        """Check the jobnet's units, which `outer` reaches. Returns the writers among them."""
        units = cast(FileMapping, data.get("jobs"))
        written: list[_Writers] = []
        passed_on: dict[int, _Writers] = {}
        behind: dict[tuple[int, ...], _Writers] = {}  # Units with the same `after` share the work.
        for position in TopologicalSorter({n: step.after for n, step in enumerate(jobnet.steps)}).static_order():
            step = jobnet.steps[position]
            if step.after not in behind:
                behind[step.after] = _joined([outer, *(passed_on[earlier] for earlier in step.after)])
            written.append(self._unit(step, cast(FileMapping, units[step.name]), prefix, behind[step.after]))
            passed_on[position] = _joined([behind[step.after], written[-1]])
        return _joined(written)

    def _unit(self, step: Step, data: FileMapping, prefix: str, upstream: _Writers) -> _Writers:
        path = prefix + step.name
        if (name := step.items_from) and (fault := self._fault(name, upstream.get(name, ()))):
            self._problems.error(data.line_of("for_each"), f"`for_each` names the output {quoted(name)}, {fault}")
        elif name:
            (source,) = upstream[name]
            step.items_source, source.step.lists = source.path, tuple(sorted({*source.step.lists, name}))
        own: _Writers = {name: (_Writer(path, step),) for name in self._wanted.intersection(step.outputs)}
        if step.steps:
            own = self.inside(step, data, f"{path}/", upstream)
        if step.items is None and not step.items_from:
            return own
        return {name: tuple(writer._replace(repeated_by=path) for writer in writers) for name, writers in own.items()}

    def _fault(self, name: str, writers: tuple[_Writer, ...]) -> str:
        match writers:
            case () if name in self._all_outputs:
                return "but no job that writes it comes before this unit. Name that job, or its jobnet, in `after`."
            case ():
                fix = suggestion(name, self._all_outputs) or f" Give a job in `after` the key `outputs: [{name}]`."
                return f"which no job has.{fix}"
            case (first, second):
                return f"which both {quoted(first.path)} and {quoted(second.path)} write. Rename it in one."
            case (only,) if only.repeated_by:
                return f"which every copy of {quoted(only.repeated_by)} writes. Let a single job write the list."
        return ""


def _joined(parts: list[_Writers]) -> _Writers:
    """Changes none of the parts, and shares one if it is the whole answer, as along a chain of units."""
    filled = list({id(part): part for part in parts if part}.values())
    if len(filled) == 1:
        return filled[0]
    joined: _Writers = {}
    for part in filled:
        contested = {name: _first_two(joined[name] + part[name]) for name in joined.keys() & part.keys()}
        joined |= part
        joined |= contested
    return joined


def _first_two(writers: tuple[_Writer, ...]) -> tuple[_Writer, ...]:
    return tuple({writer.path: writer for writer in writers}.values())[:2]
