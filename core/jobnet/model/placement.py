"""Host and class names, and the `host!class` form that joins them."""

import re
from functools import lru_cache
from typing import NamedTuple

from jobnet.text import quoted

NO_CLASS = ""
_CLASS_BYTES = 63
_HOST = re.compile(r"[A-Za-z0-9._-]{1,255}")
_CLASS = re.compile(rf"[\x22-\x5a\x5e-\x7e]{{1,{_CLASS_BYTES}}}")  # Printable ASCII but for space, !, [, \ and ].


class Placement(NamedTuple):
    host: str
    class_name: str = NO_CLASS

    @classmethod
    def of(cls, host: str | None, class_name: str | None) -> "Placement":
        """From a record or a status, in which what is absent is None."""
        return cls(host or "", class_name or NO_CLASS)

    def __str__(self) -> str:
        return f"{self.host}!{self.class_name}" if self.class_name else self.host


def host_name(text: str) -> str:
    if not _HOST.fullmatch(text):
        raise ValueError(f'{quoted(text)} is not a host name. Use 1 to 255 letters, digits, ".", "-" and "_".')
    return text.lower()


def is_class_name(text: str) -> bool:
    """Whether an agent could define a class of this name."""
    return _CLASS.fullmatch(text) is not None


def class_name(text: str) -> str:
    if not is_class_name(text):
        raise ValueError(
            f"{quoted(text)} is not a class name. "
            f"Use 1 to {_CLASS_BYTES} printable ASCII characters other than space, !, \\, [ and ]."
        )
    return text


@lru_cache(maxsize=4096)
def parse_exec_agent(text: str) -> Placement:
    """Either part is empty where the text leaves it out."""
    host, _, name = (part.strip() for part in text.partition("!"))
    return Placement(host and host_name(host), name.encode()[:_CLASS_BYTES].decode(errors="replace"))
