"""What a deploy changes in one schedule, as the lines of a unified diff."""

import re
from collections.abc import Iterator, Mapping
from difflib import unified_diff

from jobnet.client.deploy_status import ScheduleVersion
from jobnet.model.deploys import Definition, Deployed, Source
from jobnet.text import counted

_CONTEXT = 2
_MOST_COMPARED = 4000
"""Lines between the first change and the last. difflib's time can grow with the square of this."""
_MOST_SHOWN = 400


def diff(old: Deployed, new: Definition) -> list[str]:
    """The lines hold users' text as it is, so whatever shows them must escape it."""
    if old.source:
        lines = diff_sources(old.source, new)
        return lines or ["Its files are the same, but what is stored differs from what this release makes of them."]
    lines = ["It was stored with no source, so only its rule and variables can be compared."]
    rules = (f"{rule} {rule.timezone}" if rule else "on demand" for rule in (old.rule, new.rule))
    lines += _compare("rule", *rules)
    return [*lines, *_compare("variables", _given(old.plan.vars if old.plan else {}), _given(new.plan.vars))]


def diff_sources(old: Source | ScheduleVersion, new: Definition | ScheduleVersion) -> list[str]:
    """Of the files, and of the variables that were given at the deploy."""
    before, after = old.files, new.files
    lines = [line for path in after | before for line in _compare(path, before.get(path), after.get(path))]
    return [*lines, *_compare("variables", _given(old.overrides), _given(new.overrides))]


def _given(values: Mapping[str, str]) -> str:
    return "".join(f"{name}={value}\n" for name, value in sorted(values.items()))


def _compare(title: str, before: str | None, after: str | None) -> Iterator[str]:
    """None stands for a file that was not read."""
    if before == after:
        return
    yield f"--- {'/dev/null' if before is None else title}"
    yield f"+++ {'/dev/null' if after is None else title}"
    hunks = list(_hunks(_lines(before), _lines(after))) or ["Only the last line end differs."]
    yield from hunks[:_MOST_SHOWN]
    if len(hunks) > _MOST_SHOWN:
        yield f"And {counted(len(hunks) - _MOST_SHOWN, 'more line')}."


def _lines(text: str | None) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _hunks(before: list[str], after: list[str]) -> Iterator[str]:
    """Equal ends are cut off first, so that a small change to a long list is quick."""
    head = max(0, _equal_start(before, after) - _CONTEXT)
    before, after = before[head:], after[head:]
    tail = max(0, _equal_start(before[:_CONTEXT:-1], after[:_CONTEXT:-1]) - _CONTEXT)
    before, after = before[: len(before) - tail], after[: len(after) - tail]
    if min(len(before), len(after)) > _MOST_COMPARED:
        yield f"Changes from line {head + 1:,} to line {head + len(after):,}, which is too many to compare."
        return
    for line in list(unified_diff(before, after, n=_CONTEXT, lineterm=""))[2:]:
        yield re.sub(r"(?<=[-+])\d+", lambda start: str(int(start[0]) + head), line) if line[0] == "@" else line


def _equal_start(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (left, right) in pairs if left != right), min(len(one), len(other)))
