"""A definition's text as a tree of units."""

import re
import sys
from bisect import bisect_left
from typing import Any, NoReturn

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from jobnet.text import quoted
from jobnet_manager.tools.jp1.decoding import fail_at
from jobnet_manager.tools.jp1.units import Jp1Unit, Parameter

MAX_LEVELS = 60
_BLANK = re.compile(r"[\s\ufeff]*")
_EXPECTED = {"SEMICOLON": '";"', "LBRACE": '"{"', "VALUE": "a name", "KEY": 'a key or "}"', "UNIT": '"unit="'}


class Parser(Transformer[Token, list[Jp1Unit]]):
    """Builds each unit as lark reduces it, so that no parse tree is kept."""

    def __init__(self) -> None:
        super().__init__()
        self._source = self._text = ""
        self._comments: list[Token] = []
        callbacks = {"COMMENT": self._comments.append}
        self._lark = Lark.open("definition.lark", __file__, parser="lalr", transformer=self, lexer_callbacks=callbacks)

    def parse(self, text: str, source: str) -> list[Jp1Unit]:
        self._source, self._text = source, text
        if "\0" in text:
            self._fail(text.index("\0"), "This is a NUL character. Save the file as UTF-8, Shift_JIS or EUC-JP text.")
        steps: Any = self._lark.parse_interactive(text)  # Step by step, so that an error knows the token before it.
        last = None
        try:
            for token in steps.lexer_thread.lex(steps.parser_state):
                steps.feed_token(token)
                last = token
            units: list[Jp1Unit] = steps.feed_eof()
        except UnexpectedCharacters as error:
            self._explain(error.pos_in_stream or 0, steps.accepts(), last)
        except UnexpectedToken as error:
            position = len(text) if error.token.type == "$END" else error.token.start_pos
            self._explain(position, steps.accepts(), last)
        units[-1].comments += self._take_comments(0, len(text))
        return units

    def start(self, units: list[Jp1Unit]) -> list[Jp1Unit]:
        return units

    def parameter(self, tokens: list[Token]) -> Parameter:
        key, *value = tokens
        return Parameter(sys.intern(key[:-1].rstrip()), sys.intern(value[0].value) if value else "", key.line or 0)

    def unit(self, parts: list[Any]) -> Jp1Unit:
        opening, header, *body, closing = parts
        units = [part for part in body if isinstance(part, Jp1Unit)]
        if (levels := 1 + max((unit.levels for unit in units), default=0)) > MAX_LEVELS:
            self._fail(opening.start_pos, f"Units are nested over {MAX_LEVELS} levels deep from here. Flatten them.")
        parameters = [part for part in body if isinstance(part, Parameter)]
        comments = self._take_comments(opening.start_pos, closing.end_pos) if self._comments else []
        name, permission, *_ = (part.strip() for part in f"{header},".split(",", 2))
        return Jp1Unit(name, opening.line, parameters, units, comments, levels, permission)

    def _take_comments(self, start: int, end: int) -> list[str]:
        """A unit's comments: those inside it that its own units have not taken, and those just before it."""
        comments = self._comments
        first, last = (bisect_left(comments, at, key=lambda comment: comment.start_pos or 0) for at in (start, end))
        while first and _BLANK.fullmatch(self._text, comments[first - 1].end_pos or 0, start):
            if _follows_code(self._text, comments[first - 1].start_pos or 0):
                break
            first -= 1
            start = comments[first].start_pos or 0
        taken = [comment[2:-2].strip() for comment in comments[first:last]]
        del comments[first:last]
        return taken

    def _explain(self, position: int, expected: set[str], last: Token | None) -> NoReturn:
        rest = self._text[position : position + 200]
        if rest.startswith("/*"):
            self._fail(position, 'This comment is never closed. Add "*/".')
        if last and last.type == "VALUE" and re.search(r'"[^"]*\n', last):
            self._fail(last.start_pos or 0, f'This value runs on to line {last.end_line}. Is its closing " missing?')
        if "SEMICOLON" in expected and rest.startswith(('"', "(")) and not self._on_later_line(position, last):
            self._fail(position, f'This {rest[0]} is never closed. In a string, write #" for a quote and ## for a #.')
        if last and last.type == "VALUE" and (not rest or self._on_later_line(position, last)):
            self._fail(last.end_pos or 0, 'A ";" is missing here.')
        if not rest:
            cut = 'The file ends inside a unit. It was cut short, or a "}" is missing.'
            self._fail(position, cut if last else 'There is no unit here. A definition starts with "unit=NAME;".')
        if rest.startswith("="):
            self._fail(position, 'This "=" is not after a key. Is the ";" before it, or a quote, missing?')
        wanted = next(words for name, words in _EXPECTED.items() if name in expected)
        hint = "" if last else " For a crontab, pass --crontab."
        self._fail(position, f"Expected {wanted}, but found {quoted(rest.splitlines()[0])}.{hint}")

    def _on_later_line(self, position: int, last: Token | None) -> bool:
        return last is not None and "\n" in self._text[last.end_pos : position]

    def _fail(self, position: int, cause: str) -> NoReturn:
        fail_at(self._source, self._text, position, cause)


def _follows_code(text: str, position: int) -> bool:
    """A comment at the end of a line is about that line."""
    return text[max(0, position - 200) : position].rstrip(" \t").endswith((";", "{", "}"))
