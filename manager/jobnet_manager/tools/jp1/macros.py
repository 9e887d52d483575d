"""Macro variables. JP1 pastes `?AJS2NAME?` into a text; we refer to a variable, so a value is never run as code."""

import re

from jobnet_manager.tools.importing.entries import shown
from jobnet_manager.tools.importing.literals import literal
from jobnet_manager.tools.jp1.unit_reader import UnitReader

MACRO = re.compile(r"\?(AJS2[A-Za-z0-9_.]{0,250})\?")
_SHELL_PIECE = re.compile(
    r"""(?P<single>'[^']*')|"(?:[^"\\]|\\.)*+"|\\.|(?<![^\s;&|(])(?P<comment>\#[^\n]*)|[^'"\\\#]+|.""", re.DOTALL
)
_HARD_TO_FOLLOW = re.compile(r"<<|`|\$\(")


def in_setting(text: str, key: str, unit: UnitReader) -> str:
    """For a key in which `${NAME}` is replaced, and so any other `${` must be escaped."""
    return _replace(literal(text), "${%s}", key, unit) if _can_replace(text, "$", key, unit) else literal(text)


def in_shell(text: str, key: str, unit: UnitReader) -> str:
    """Inside single quotes, which would hide a reference, the quotes are closed around it."""
    if not _can_replace(text, "$\\", key, unit):
        return text
    if _HARD_TO_FOLLOW.search(text) and re.search(r"""'|<<-?\s*["\\]""", text):
        unit.mark("macro variable", f"Check that no quoting in `{key}` keeps the shell from expanding $AJS2….", key)
    return "".join(
        piece[0] if piece["comment"] else _replace(piece[0], "'\"${%s}\"'" if piece["single"] else "${%s}", key, unit)
        for piece in _SHELL_PIECE.finditer(text)
    )


def as_word(text: str, key: str, unit: UnitReader) -> str:
    """A file's name, as one word of a command."""
    if re.fullmatch(r"[\w@%+:,./][\w@%+:,./-]*", text):
        return text
    if "$" in text:
        unit.mark("variable in a file name", f"How JP1 would expand the $ in {shown(text)} is not known.", key)
    word = re.sub(r'([$`"\\])', r"\\\1", f"./{text}" if text.startswith("-") else text)
    return f'"{_replace(word, "${%s}", key, unit)}"'


def _can_replace(text: str, never_after: str, key: str, unit: UnitReader) -> bool:
    starts = [found.start() for found in MACRO.finditer(text)]
    if before := [text[start - 1] for start in starts if start and text[start - 1] in never_after]:
        unit.mark("macro variable", f"A macro variable in `{key}` follows a {before[0]}, so it was left as text.", key)
    return bool(starts) and not before


def _replace(text: str, form: str, key: str, unit: UnitReader) -> str:
    def reference(found: re.Match[str]) -> str:
        if "." in found[1]:
            unit.mark("macro variable", f'{shown(found[0])} has a ".", which no variable may. Rename it.', key)
            return found[0]
        if found[1] not in unit.passed:
            unit.macros[found[1]] = None
        return form % found[1]

    return MACRO.sub(reference, text)
