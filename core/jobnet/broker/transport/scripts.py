"""The Lua scripts, each joined to the shared code that it names in an `-- Uses:` line.

A script is called by its file's name, whichever folder of `lua/` it is in.
"""

import re
from functools import cache
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple

from jobnet.broker.keys import FILE_WAIT, FORMAT_VERSION, HostKey, Key, NameKey
from jobnet.model.admission import DEFAULT_MAX_WAITING, MAX_LIMIT, SPARE_RUNNING

_FOLDER = Path(__file__).parent.with_name("lua")


class Script(NamedTuple):
    source: str
    sha: str


@cache
def script(name: str) -> Script:
    [file] = _FOLDER.glob(f"*/{name}.lua")
    body = file.read_text("utf-8")
    uses = re.search(r"^-- Uses: +(.*)$", body, re.MULTILINE)
    shared = [(_FOLDER / "shared" / f"{part}.lua").read_text("utf-8") for part in (uses[1] if uses else "").split()]
    code = "\n".join([*shared, body])
    source = f"{_constants(code)}\n{code}"
    return Script(source, sha1(source.encode(), usedforsecurity=False).hexdigest())


def _constants(code: str) -> str:
    """Redis builds these tables anew at each call, so `KEY` and `NAME_KEY` have only what the code names."""
    named = {name.upper() for name in re.findall(r"KEY\.(\w+)", code)}
    keys = ", ".join(f"{key.name.lower()} = '{key}'" for key in Key if key.name in named)
    name_keys = ", ".join(f"{key.name.lower()} = '{key}'" for key in NameKey if key.name in named)
    host_keys = ", ".join(f"{key.name.lower()} = prefix .. '{key}'" for key in HostKey)
    return (
        f"local KEY = {{{keys}}}\n"
        f"local NAME_KEY = {{{name_keys}}}\n"
        f"local function host_keys(prefix) return {{{host_keys}}} end\n"
        f"local FORMAT_VERSION, MAX_LIMIT, FILE_WAIT = {FORMAT_VERSION}, {MAX_LIMIT}, '{FILE_WAIT}'\n"
        f"local SPARE_RUNNING, DEFAULT_MAX_WAITING = {SPARE_RUNNING}, {DEFAULT_MAX_WAITING}"
    )
