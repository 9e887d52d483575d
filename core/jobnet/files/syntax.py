"""YAML and JSON text, as one kind of token stream.

YAML is read from the parser's events because every loader would retype `no` and `010`, drop a leading `!`
and let a repeated key win, all in silence.
"""

import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import yaml

from jobnet.files.problems import Problems
from jobnet.text import quoted

_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]\n]|[^\s,:{}\[\]"]+')
_FALSE_SPACE = re.compile(r"(?:^ *|:)([\xa0\u3000])", re.MULTILINE)
TOO_DEEP = "This is nested too deeply. The limit is 64 levels of jobnets."
_QUOTE_IT = "Put the value in quotes."


class Token(NamedTuple):
    kind: Literal["{", "[", "end", "alias", "plain", "quoted", "tag"]
    """A `tag` is an unquoted `!word` that stands alone, with its text as typed."""
    line: int
    text: str = ""
    anchor: str | None = None


def json_tokens(text: str, problems: Problems) -> Iterator[Token]:
    try:
        json.loads(text, object_pairs_hook=len, parse_int=len)
    except json.JSONDecodeError as error:
        problems.fatal(error.lineno, f"This is not valid JSON: {error.msg} at column {error.colno}.")
    except RecursionError:
        problems.fatal(1, TOO_DEEP)
    line = 1
    for match in _JSON_TOKEN.finditer(text):
        match found := match[0]:
            case "\n":
                line += 1
            case "{" | "[":
                yield Token("{" if found == "{" else "[", line)
            case "}" | "]":
                yield Token("end", line)
            case _ if found[0] == '"':
                if re.search("[\ud800-\udfff]", value := json.loads(found)):
                    problems.fatal(line, f"{quoted(value)} holds half of a \\u surrogate pair. Complete it.")
                yield Token("quoted", line, value)
            case _:
                yield Token("plain", line, found)


def yaml_tokens(text: str, problems: Problems) -> Iterator[Token]:
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            line = event.start_mark.line + 1 if event.start_mark else 1
            match event:
                case yaml.ScalarEvent(tag=None):
                    if not event.style and event.value[:1].isspace():
                        problems.fatal(line, _false_space(event.value[0]))
                    yield Token("quoted" if event.style else "plain", line, event.value, event.anchor)
                case yaml.ScalarEvent():
                    yield _tagged(event, text, line, problems)
                case yaml.CollectionStartEvent():
                    if event.tag is not None:
                        problems.error(line, tag_problem(event.tag))
                    yield Token("{" if isinstance(event, yaml.MappingStartEvent) else "[", line, "", event.anchor)
                case yaml.CollectionEndEvent():
                    yield Token("end", line)
                case yaml.AliasEvent():
                    yield Token("alias", line, event.anchor or "")
    except yaml.MarkedYAMLError as error:
        _explain(error, text, problems)
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        fix = "Remove it." if error.character else "Save the file as UTF-8."
        problems.fatal(line, f"This line holds the control character U+{error.character:04X}. {fix}")


def tag_problem(tag: str) -> str:
    return f'YAML reads the leading "!" as a tag ({quoted(tag)}) and would drop it. {_QUOTE_IT}'


def _false_space(character: str) -> str:
    return f"U+{ord(character):04X} looks like a space, but YAML takes it for text. Replace it with plain spaces."


def _tagged(event: yaml.ScalarEvent, text: str, line: int, problems: Problems) -> Token:
    assert event.tag and event.start_mark and event.end_mark
    typed = text[event.start_mark.index : event.end_mark.index].split()
    if not event.value and not event.style and event.tag in typed and not event.tag.endswith(","):
        return Token("tag", line, event.tag, event.anchor)
    problems.error(line, tag_problem(next((word for word in typed if word[0] == "!"), event.tag)))
    return Token("quoted", line, event.value, event.anchor)


def _explain(error: yaml.MarkedYAMLError, text: str, problems: Problems) -> None:
    mark = error.problem_mark or error.context_mark
    line = mark.line + 1 if mark else 1
    *before, typed = text.split("\n", line)[:line][-2:]
    if found := _FALSE_SPACE.search("\n".join([*before, typed])):
        fix = _false_space(found[1])
    elif "escape" in str(error.problem):
        fix = "Put a value that holds a backslash in single quotes."
    elif "\t" in typed[: len(typed) - len(typed.lstrip())]:
        fix = "Indent with spaces, not tabs."
    elif re.search(r":\s+!", typed):
        fix = f'YAML reads a leading "!" as a tag. {_QUOTE_IT}'
    elif error.context_mark and error.context_mark.line + 1 != line:
        fix = f"Check the indentation, brackets and quotes from line {error.context_mark.line + 1} on."
    else:
        fix = 'Check the indentation, and quote a value that holds ": " or starts with punctuation.'
    problems.fatal(line, f"This is not valid YAML: {error.problem}. {fix}")
