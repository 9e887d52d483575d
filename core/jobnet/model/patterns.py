"""The patterns of `glob`, and the one rule for which paths fit them.

A pattern is read as a shell reads it, one name between slashes at a time. Names are bytes, and are compared as UTF-8.
"""

import fnmatch
import re
from collections.abc import Callable
from functools import lru_cache

from jobnet.text import quoted

_LONGEST = 4096
_WILDCARD = re.compile(r"[*?]|\[!?\]?[^\]/]*\]")
_BRACKETS = re.compile(r"\[(\^?)(!?\]?[^\]]*\])")
_NOT_READ = {
    r"\*\*": "does not reach into folders at any depth. Write one * for each level, as in /in/*/*.csv",
    r"\[:[a-z]+:\]": "is not read as a class of characters. Write a range, as in [0-9]",
    r"(?<![$\[])\{[^{}]*,[^{}]*\}": "is not read as a choice. Use [ ] for one character, or [{] for the brace itself",
    r"^~[^/]*(?=/)": "is not read as a home folder. Write the whole path",
}


def checked_pattern(text: str) -> str:
    """The pattern, unless it has something that a shell would read otherwise, and so would never fit a file."""
    if len(text) > _LONGEST:
        raise ValueError(f"is longer than the {_LONGEST:,} characters that a path can have.")
    for form, problem in _NOT_READ.items():
        if found := re.search(form, text):
            raise ValueError(f"is {quoted(text)}, but {found[0]} {problem}.")
    if text.rpartition("/")[2].strip() in ("", ".", ".."):
        raise ValueError(f"must end in the names of files, as /in/*.csv does, which {quoted(text)} does not.")
    return text


def is_plain(name: bytes) -> bool:
    """Whether one name of a pattern has no wildcard, and so stands for itself."""
    return not _WILDCARD.search(_as_text(name))


@lru_cache(maxsize=1024)
def name_test(wanted: bytes) -> Callable[[bytes], bool]:
    """Says which names fit one name of a pattern. One that starts with "." fits only if the pattern's does."""
    if is_plain(wanted):
        return wanted.__eq__
    negated_alike = _BRACKETS.sub(lambda found: f"[{found[1] and '!'}{found[2]}", _as_text(wanted))
    start = r"(?!\.\.?\Z)" if wanted.startswith(b".") else r"(?!\.|\Z)"
    match = re.compile(start + fnmatch.translate(negated_alike)).match
    return lambda name: match(name.decode(errors="surrogateescape")) is not None


def names_of(path: bytes) -> list[bytes]:
    """The names between a path's slashes. Of an absolute path, the first is empty."""
    return re.split(rb"/+", path)


def fits(pattern: bytes, path: bytes) -> bool:
    wanted, names = names_of(pattern), path.split(b"/")
    return len(wanted) == len(names) and all(name_test(one)(name) for one, name in zip(wanted, names, strict=True))


def _as_text(name: bytes) -> str:
    return name.decode(errors="surrogateescape")
