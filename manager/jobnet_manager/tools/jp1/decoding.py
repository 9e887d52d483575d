"""A definition file's bytes as text."""

from typing import NoReturn

from charset_normalizer import from_bytes

from jobnet.errors import InputError
from jobnet.text import printable, quoted

_NAMES = {"utf_8": "UTF-8", "cp932": "Shift_JIS", "euc_jp": "EUC-JP"}
_CODECS = {"utf8": "utf_8", "utf8sig": "utf_8", "eucjp": "euc_jp"}
_CODECS |= dict.fromkeys(("shiftjis", "sjis", "cp932", "ms932", "windows31j"), "cp932")
"""Shift_JIS is read as cp932, whose extra characters are in everyday use."""


def codec_for(name: str) -> str:
    if not (codec := _CODECS.get(name.lower().replace("-", "").replace("_", ""))):
        raise InputError(f"--encoding takes utf-8, shift_jis or euc-jp, not {quoted(name)}.")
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
    # The library judges by samples, which in a definition would mostly be ASCII.
    lines = [line for line in dict.fromkeys(data.split(b"\n")) if not line.isascii()]
    found = list(from_bytes(b"\n".join(lines), cp_isolation=list(_NAMES), threshold=1.0))
    if not found:
        return max(_NAMES, key=lambda codec: _readable_bytes(data, codec))
    if rivals := [match for match in found[1:] if not found[0] < match]:
        readings = (f"{quoted(str(m).splitlines()[0].strip())} in {_NAMES[m.encoding]}" for m in [found[0], *rivals])
        raise InputError(
            printable(f"{source} can be read as {' and as '.join(readings)}. Say which is right with --encoding.")
        )
    return found[0].encoding


def _readable_bytes(data: bytes, codec: str) -> int:
    try:
        data.decode(codec)
    except UnicodeDecodeError as error:
        return error.start
    return len(data)
