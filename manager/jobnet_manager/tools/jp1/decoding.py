"""A definition file's bytes as text."""

from math import inf
from typing import NoReturn

from charset_normalizer import from_bytes

from jobnet.errors import InputError
from jobnet.text import printable, quoted

_NAMES = {"utf_8": "UTF-8", "cp932": "Shift_JIS", "euc_jp": "EUC-JP", "utf_16": "UTF-16"}
_CODECS = {"utf8": "utf_8", "utf8sig": "utf_8", "eucjp": "euc_jp", "utf16": "utf_16"}
_CODECS |= dict.fromkeys(("shiftjis", "sjis", "cp932", "ms932", "windows31j"), "cp932")
"""Shift_JIS is read as cp932, whose extra characters are in everyday use."""


def codec_for(name: str) -> str:
    if not (codec := _CODECS.get(name.lower().replace("-", "").replace("_", ""))):
        raise InputError(f"--encoding takes utf-8, shift_jis, euc-jp or utf-16, not {quoted(name)}.")
    return codec


def decode(data: bytes, source: str, codec: str | None) -> str:
    codec = codec or _detect(data, source)
    try:
        return data.decode(codec).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(codec, "replace")
        cause = f"These bytes are not {_NAMES[codec]}. Repair them, or pass the right --encoding."
        fail_at(source, before, len(before), cause)


def fail_at(source: str, text: str, position: int, cause: str) -> NoReturn:
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    raise InputError(printable(f"{source}:{line}:{column}: {cause}")) from None


def _detect(data: bytes, source: str) -> str:
    """The one encoding that the bytes fit. A wrong guess would change commands in silence, so none is made."""
    # With no threshold, an encoding is not ruled out just because its text looks odd.
    match sorted(from_bytes(data, cp_isolation=list(_NAMES), threshold=inf), key=lambda fit: fit.encoding):
        case [only]:
            return only.encoding
        case []:
            problem = f"is not {' or '.join(_NAMES.values())} text. Pass --encoding to see where it is damaged"
        case fits:
            readings = (f"{quoted(_first_not_ascii(str(fit)))} in {_NAMES[fit.encoding]}" for fit in fits)
            problem = f"can be read as {' and as '.join(readings)}. Say which is right with --encoding"
    raise InputError(printable(f"{source} {problem}."))


def _first_not_ascii(text: str) -> str:
    return next((line.strip() for line in text.split("\n") if not line.isascii()), "")
