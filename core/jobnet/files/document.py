"""Reading a file into nested mappings, lists and text that remember their lines, within limits on size."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from jobnet.errors import InputError
from jobnet.files.problems import Problems
from jobnet.files.syntax import TOO_DEEP, Token, json_tokens, tag_problem, yaml_tokens
from jobnet.model.plan import MAX_UNITS
from jobnet.text import printable, quoted

MAX_FILE_BYTES = 256 * 1024 * 1024
TOO_MANY_UNITS = f"This makes more than the limit of {MAX_UNITS:,} units. Split the jobnet."
_MAX_DEPTH = 140  # Two for each of 64 levels of jobnets, and room for a job's own settings.
_MAX_REPEATED_VALUES = 10_000_000
_TOO_BIG = "is over the limit of 256 MiB. Split it, or use `for_each`."


class Blank(str):
    """An unquoted `null` or `~`, or nothing at all. This is text where any text may stand, and else no value."""

    __slots__ = ()


class FileMapping(dict[str, "Value"]):
    """A mapping that knows the line on which it starts, and the line of each of its keys."""

    __slots__ = ("line", "lines")

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}

    def line_of(self, *path: str | int) -> int:
        """The line of the deepest key along the path that exists."""
        line = self.line
        value: Value = self
        for part in path:
            if isinstance(value, FileMapping) and isinstance(part, str) and part in value:
                line, value = value.lines[part], value[part]
            elif isinstance(value, list) and isinstance(part, int) and part < len(value):
                value = value[part]
                line = value.line if isinstance(value, FileMapping) else line
        return line


Value = str | FileMapping | list["Value"]


class Weight(NamedTuple):
    """How much text comes to, with its aliases written out."""

    values: int = 0
    characters: int = 0

    def plus(self, other: "Weight") -> "Weight":
        return Weight(self.values + other.values, self.characters + other.characters)

    @property
    def is_too_much(self) -> bool:
        return self.values > _MAX_REPEATED_VALUES or self.characters > MAX_FILE_BYTES


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            too_big = path.stat().st_size > MAX_FILE_BYTES
            data = b"" if too_big else file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(printable(f"Cannot read {path}: {error.strerror}.")) from None
    if too_big or len(data) > MAX_FILE_BYTES:
        raise InputError(printable(f"{path} {_TOO_BIG}"))
    return data


def decode(data: bytes, problems: Problems) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        problems.fatal(data.count(b"\n", 0, error.start) + 1, "This is not UTF-8 text. Save the file as UTF-8.")


def parse(data: bytes, problems: Problems) -> FileMapping:
    """JSON if the source's name ends in `.json`, else YAML. An empty file is an empty mapping."""
    return parse_and_weigh(data, problems)[0]


def parse_and_weigh(data: bytes, problems: Problems) -> tuple[FileMapping, Weight]:
    if len(data) > MAX_FILE_BYTES:
        problems.fatal(1, f"The file {_TOO_BIG}")
    tokenize = json_tokens if problems.file_name.lower().endswith(".json") else yaml_tokens
    tokens = tokenize(decode(data, problems), problems)
    builder = _Builder(tokens, problems)
    document = None
    for token in tokens:
        # What a document starts with is enough to refuse it, however long it goes on.
        if token.kind == "plain" and isinstance(builder.value(token), Blank):
            continue
        if document is not None:
            problems.fatal(token.line, "A second document starts here. Put it in a file of its own.")
        if token.kind != "{":
            next(tokens, None)  # Bare text is often a mistyped key, of which the parser has more to say.
            problems.fatal(1, "The file must hold `key: value` lines, not a list or bare text.")
        document = cast(FileMapping, builder.value(token))
    return FileMapping(1) if document is None else document, builder.weight


class _Builder:
    """Builds values from tokens. An alias shares its anchor's value, but counts against the limits in full."""

    def __init__(self, tokens: Iterator[Token], problems: Problems) -> None:
        self._tokens = tokens
        self._problems = problems
        self._anchors: dict[str, tuple[Value, int, int]] = {}
        self._values = self._characters = self._repeated = self._units = 0

    @property
    def weight(self) -> Weight:
        return Weight(self._values, self._characters)

    def value(self, token: Token, key: str = "", depth: int = 0) -> Value:
        if depth > _MAX_DEPTH:
            self._problems.fatal(token.line, TOO_DEEP)
        values, characters = self._values, self._characters
        self._values += 1
        self._characters += len(token.text)
        value: Value = token.text
        if token.kind == "plain":
            # Whoever writes `workdir: ~` means a folder, so the job must not run elsewhere in silence.
            if token.text in ("", "null") or (token.text == "~" and key != "workdir"):
                value = Blank(token.text)
        elif token.kind == "{":
            value = self._mapping(token.line, depth + 1, holds_units=key == "jobs")
        elif token.kind == "[":
            value = [self.value(item, "", depth + 1) for item in self._entries(token.line)]
        elif token.kind == "alias":
            value = self._alias(token)
        elif token.kind == "tag" and key != "exec_agent":
            self._problems.error(token.line, tag_problem(token.text))
        if token.anchor:
            self._anchors[token.anchor] = value, self._values - values, self._characters - characters
        return value

    def _entries(self, line: int) -> Iterator[Token]:
        """The first token of each entry of a list or mapping. None needs more entries than there may be units."""
        for count, token in enumerate(self._tokens):
            if token.kind == "end":
                return
            if count > MAX_UNITS:
                self._problems.fatal(line, f"This has more entries than the limit of {MAX_UNITS:,} units. Split it.")
            yield token

    def _mapping(self, line: int, depth: int, holds_units: bool) -> FileMapping:
        mapping = FileMapping(line)
        merges: list[Value] = []
        for token in self._entries(line):
            self._units += holds_units and token.text != "<<"
            if self._units > MAX_UNITS:
                self._problems.fatal(token.line, TOO_MANY_UNITS)
            key = self.value(token, "", depth)
            if not isinstance(key, str):
                self._problems.fatal(token.line, 'A key must be text. Quote a value that starts with "{" or "[".')
            value = self.value(next(self._tokens), "" if holds_units else key, depth)
            if key == "<<" and token.kind == "plain":
                merges += value if isinstance(value, list) else [value]
            elif key in mapping:
                self._problems.error(
                    token.line,
                    f"{quoted(key)} is already on line {mapping.lines[key]}. Rename or remove one.",
                )
            else:
                mapping[key], mapping.lines[key] = value, token.line
        return self._merged(mapping, merges) if merges else mapping

    def _merged(self, own: FileMapping, merges: Sequence[Value]) -> FileMapping:
        """Merged keys come first. The mapping's own values win, then the earliest merge's."""
        merged = FileMapping(own.line)
        for source in merges:
            if not isinstance(source, FileMapping):
                self._problems.fatal(own.line, "`<<` takes a mapping or a list of them, as in `<<: *defaults`.")
            for key in source:
                if key not in merged:
                    merged[key], merged.lines[key] = source[key], source.lines[key]
        merged.update(own)
        merged.lines.update(own.lines)
        return merged

    def _alias(self, token: Token) -> Value:
        if token.text not in self._anchors:
            self._problems.fatal(
                token.line,
                f"No anchor &{token.text} is complete above *{token.text}. If it is text, quote it.",
            )
        value, values, characters = self._anchors[token.text]
        self._values += values
        self._repeated += values
        self._characters += characters
        if Weight(self._repeated, self._characters).is_too_much:
            self._problems.fatal(
                token.line,
                "With its aliases written out, the file would pass the limits of 1,000,000 units or 256 MiB. Split it.",
            )
        return value
