"""Entries as YAML, laid out as a person would: keys in one order, a blank line between units, comments above."""

import re
from collections.abc import Iterator

import yaml

from jobnet.text import printable
from jobnet_manager.tools.importing.entries import Entry

_ORDER = ["name", "description", "unsupported", "schedule", "overlap", "vars", "after", "when", "hold"]
_ORDER += ["not_before", "deadline", "exec_agent", "user", "nice", "workdir", "shell", "env", "command", "wait_for"]
_ORDER += ["outputs", "exit_codes", "timeout", "retry", "estimate"]
_ON_ONE_LINE = {"when", "wait_for", "exit_codes", "retry"}
_MOST_ON_ONE_LINE = 8
_NO_FOLDING = 2**30
_NOT_IN_YAML = dict.fromkeys((0xFEFF, 0xFFFE, 0xFFFF))


class _OneLine(dict[str, object]):
    pass


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    """Lines stand as a block, unless it would take in the blank line after it or break a line where we do not."""
    style = None
    if re.search(r"[\x85\u2028\u2029]|\n\n\Z|\A\s", text):
        style = '"'
    elif "\n" in text:
        style = "|"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _list(dumper: _Dumper, items: list[object]) -> yaml.Node:
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=len(items) <= _MOST_ON_ONE_LINE)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", ""))
_Dumper.add_representer(list, _list)
_Dumper.add_representer(_OneLine, lambda dumper, keys: dumper.represent_mapping("tag:yaml.org,2002:map", keys, True))


def as_yaml(root: Entry) -> str:
    return "".join(f"{line}\n" for line in [*_comments(root, ""), *_dump(_keys(root), ""), *_jobs(root, "  ")])


def _jobs(jobnet: Entry, indent: str) -> Iterator[str]:
    for position, entry in enumerate(jobnet.jobs):
        if position:
            yield ""
        yield from _comments(entry, indent)
        yield from _dump({entry.name: _keys(entry)}, indent)
        yield from _jobs(entry, indent + "    ")


def _keys(entry: Entry) -> dict[str, object]:
    keys = sorted(entry.keys.items(), key=lambda pair: _ORDER.index(pair[0]))
    laid_out = {key: _OneLine(own) if key in _ON_ONE_LINE and isinstance(own, dict) else own for key, own in keys}
    return laid_out | ({"jobs": None} if entry.jobs else {})


def _dump(keys: dict[str, object], indent: str) -> Iterator[str]:
    text = yaml.dump(keys, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=_NO_FOLDING)
    return (line and indent + line for line in text.removesuffix("\n").split("\n"))


def _comments(entry: Entry, indent: str) -> Iterator[str]:
    for comment in entry.comments:
        for line in comment.expandtabs(4).split("\n"):
            yield f"{indent}# {printable(line).translate(_NOT_IN_YAML)}".rstrip()
