"""Changing limits in an agent's file, with the comments and layout that people gave it left as they are."""

from collections.abc import Mapping, Sequence

import yaml

from jobnet.errors import InputError
from jobnet.files.agent_file import AgentFile, ClassLimits
from jobnet.files.document import parse
from jobnet.files.problems import Problems
from jobnet.files.validation import validate

_BY_HAND = "its anchors or layout would make the change mean something else. Edit the file by hand."


def with_limits(text: str, place: Sequence[str], limits: Mapping[str, int]) -> str:
    """`place` is `("classes", name)`, or nothing for the host's own. The result is read back as an agent would."""
    wanted = _meaning(text)
    target = wanted.classes.setdefault(place[1], ClassLimits()) if place else wanted
    try:
        if place and not limits and wanted != _meaning(text):
            text = _put(text, place, {})
        for name, value in limits.items():
            setattr(target, name, value)
            text = _put(text, [*place, name], value)
    except yaml.YAMLError:
        raise ValueError(_BY_HAND) from None
    if _meaning(text).model_dump() != wanted.model_dump():
        raise ValueError(_BY_HAND)
    return text


def _meaning(text: str) -> AgentFile:
    problems = Problems("")
    try:
        file = validate(AgentFile, parse(text.encode(), problems), problems)
    except InputError:
        file = None
    if file is None or problems.errors:
        raise ValueError(_BY_HAND)
    return file


def _put(text: str, keys: Sequence[str], value: object) -> str:
    text += "\n" if text and not text.endswith("\n") else ""
    node, column, depth = yaml.compose(text, yaml.BaseLoader), -2, 0
    while depth < len(keys) and isinstance(node, yaml.MappingNode):
        if not (entry := next((entry for entry in node.value if entry[0].value == keys[depth]), None)):
            break
        node, column, depth = entry[1], entry[0].start_mark.column, depth + 1
    for key in reversed(keys[depth:]):
        value = {key: value}
    if node is None:
        return text + _lines(value, 0)
    start, end = node.start_mark.index, node.end_mark.index
    if isinstance(node, yaml.ScalarNode) and (node.value or depth == len(keys)):
        return f"{text[:start]}{'' if node.value else ' '}{_inline(value)}{text[end:]}"
    if isinstance(node, yaml.MappingNode) and node.flow_style:
        start = text.index("{", start) + 1
        return f"{text[:start]}{_inline(value)[1:-1]}{', ' if node.value else ''}{text[start:]}"
    column = node.value[0][0].start_mark.column if isinstance(node, yaml.MappingNode) else column + 2
    line_end = text.index("\n", _last(node).end_mark.index - 1) + 1
    return text[:line_end] + _lines(value, column) + text[line_end:]


def _last(node: yaml.Node) -> yaml.Node:
    """A block's own end lies past the comments of whatever follows it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return node


def _inline(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, width=1000).strip()[1:-1]


def _lines(value: object, column: int) -> str:
    return "".join(" " * column + line for line in yaml.safe_dump(value).splitlines(keepends=True))
