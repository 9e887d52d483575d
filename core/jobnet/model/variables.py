"""`${NAME}` in a unit's settings."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from msgspec import Struct

from jobnet.text import quoted

MAX_VALUE_BYTES = 100 * 1024
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,254}")
NOT_A_PATTERN = (
    "`file` is one exact name, not a glob: *, ? and [ ] match only themselves. "
    "To wait for the files that match, write `glob` in place of `file`."
)
_RAW_BYTE = re.compile("[\udc80-\udcff]")
_RAW_BYTE_IN_A_VALUE = re.compile("\0%[89A-F][0-9A-F]\0")
_REFERENCE = re.compile(r"\$\$\{|\$\{([^}]*)(\}?)")


class IncludedVars(Struct, frozen=True, omit_defaults=True):
    """The `vars` of a file that a unit includes. They hold only inside that unit."""

    given: dict[str, str] = {}
    """From `with`. As in `env`, references are replaced and outer values are hidden."""
    defaults: dict[str, str] = {}
    """The others. Each holds only if nothing around the unit gives its name a value."""


def variable_name(text: str) -> str:
    if not _NAME.fullmatch(text):
        raise ValueError(f'{quoted(text)} is not a variable name. Use letters, digits and "_", with no digit first.')
    if text.startswith("JOBNET_"):
        raise ValueError(f"{quoted(text)} starts with JOBNET_, which jobnet keeps for itself. Rename it.")
    return text


def process_text(text: str) -> str:
    """The text, if a process can be given it as an argument or a variable."""
    if "\0" in text:
        raise ValueError("holds a NUL character, which no process can be given. Remove it.")
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise ValueError("is not valid Unicode text. Write it in UTF-8.") from None
    if size > MAX_VALUE_BYTES:
        raise ValueError("is over the limit of 100 KiB. Put it in a file on the host.")
    return text


def references(text: str) -> list[str]:
    """The names that the text refers to."""
    found = [match for match in _REFERENCE.finditer(text) if match[1] is not None]
    if not all(match[2] for match in found):
        raise ValueError('has a "${" with no "}". Close it, or write "$${" for the characters themselves.')
    return [match[1] for match in found]


def substitute(text: str, values: Mapping[str, str]) -> str:
    """Replace each reference once: what a value holds is never read as a reference."""
    if "${" not in text:
        return text
    size = 0

    def replace(match: re.Match[str]) -> str:
        nonlocal size
        if match[1] is None:
            return "${"
        if match[1] not in values:
            raise ValueError(f"{match[0]} has no value: no job before it wrote that output.")
        size += len(values[match[1]])
        if size > MAX_VALUE_BYTES:
            raise ValueError(f"{quoted(text)} grows past the limit of 100 KiB.")
        return values[match[1]]

    return _REFERENCE.sub(replace, text)


def host_value(name: str) -> str:
    """Stands in a text for a variable of the job's host, which only that host knows. No user's text holds a NUL."""
    return f"\0{name}\0"


def with_raw_bytes(text: str) -> str:
    """A variable's value for a file's name, whose bytes need not be UTF-8. Its host puts such bytes back."""
    return _RAW_BYTE.sub(lambda found: host_value(quote(found[0], errors="surrogateescape")), text)


def output_value(text: str) -> str:
    """`process_text`, for a value that may be `with_raw_bytes`. It can hold no other `host_value`."""
    process_text(_RAW_BYTE_IN_A_VALUE.sub(lambda found: "?" * len(found[0]), text))
    return text


def fill_in_host_values(text: str, own: Mapping[str, str]) -> str:
    """Replace each `host_value`, on the host. Raises ValueError for a variable that the host does not have."""
    parts = text.split("\0")
    parts[1::2] = [_on_host(name, own) for name in parts[1::2]]
    return "".join(parts)


def _on_host(name: str, own: Mapping[str, str]) -> str:
    if name.startswith("%"):
        return unquote(name, errors="surrogateescape")
    if name not in own:
        raise ValueError(f"${{{name}}} has no value: not in an enclosing `env`, an output, `vars` or on this host.")
    return own[name]


def has_host_value(text: str) -> bool:
    return "\0" in text


def without_host_values(text: str) -> str:
    """The text for people to read, with `${NAME}` in place of each `host_value`."""
    return re.sub("\0([^\0]*)\0", lambda found: found[1] if found[1][0] == "%" else f"${{{found[1]}}}", text)


def looks_like_pattern(path: str) -> bool:
    return re.search(r"[*?]|\[[^/]+\]", path) is not None
