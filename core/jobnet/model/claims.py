"""What a host tells the manager once it has seen the broker lose writes, and what it keeps for that day."""

import hmac
import secrets
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from jobnet.model.messages import Ended, Running

MOST_CLAIMS = 2000
"""In one page."""
_SEAL_LENGTH = 24
_LARGEST_PAGE = 16 * 1024 * 1024
_Name = Annotated[str, Meta(pattern=r"\A[^/\[\]\x00-\x1f\x7f-\x9f]{1,255}\Z")]
_Text = Annotated[str, Meta(max_length=1000, pattern=r"\A[^\x00-\x1f\x7f-\x9f]*\Z")]
_Number = Annotated[int, Meta(ge=0, lt=2**46)]
_GARBAGE = (msgspec.DecodeError, UnicodeError, RecursionError)


class Origin(Struct, array_like=True, omit_defaults=True):
    """What it takes to store a run again. Journals keep these, so a new field goes last and has a default."""

    name: _Name
    date: Annotated[str, Meta(max_length=10)]
    submitted_at: _Number
    by: _Text
    local_host: _Text
    project: _Text = ""
    key: _Text = ""
    version: _Number = 0
    digest: _Text = ""
    """Of its plan, if that came from a schedule. After a restore, a version's number can be given to another plan."""
    uses_tick: bool = False
    due_at: _Number = 0
    backfill: bool = False
    given: tuple[_Text, ...] = ()
    """The names of the variables that it was given with `--set`. Their values stay off the host's disk."""
    file: bytes = b""

    def sealed(self, key: bytes, run: str, host: str) -> str:
        """Hosts cannot read the key, so none can make up a run, alter one, or tell of one that it had no part in."""
        text = msgspec.json.encode(self).decode()
        return _seal(key, run, host, text) + text


def new_sealing_key() -> bytes:
    return secrets.token_hex(32).encode()


def read_origin(sealed: str) -> Origin | None:
    try:
        return msgspec.json.decode(sealed[_SEAL_LENGTH:], type=Origin)
    except _GARBAGE:
        return None


def is_genuine(sealed: str, key: bytes, run: str, host: str) -> bool:
    return hmac.compare_digest(sealed[:_SEAL_LENGTH].encode(), _seal(key, run, host, sealed[_SEAL_LENGTH:]).encode())


def _seal(key: bytes, run: str, host: str, text: str) -> str:
    return hmac.digest(key, f"{run} {host} {text}".encode(), "sha256").hex()[:_SEAL_LENGTH]


Claim = Running | Ended
"""An attempt in a host's journal. `Running` stands for any whose end is yet to be asked for."""


class RunClaims(Struct):
    run: Annotated[str, Meta(pattern=r"\A[a-z0-9]{1,64}\Z")]
    origin: Annotated[str, Meta(max_length=65536)]
    """Sealed. Empty if the host only refused the run's jobs, or had them from a manager of format 2."""
    claims: Annotated[list[Claim], Meta(max_length=MOST_CLAIMS)]


class ClaimsPage(Struct):
    """An entry of a host's outbox. The first page is empty."""

    token: Annotated[str, Meta(max_length=64)]
    """Of the attachment that sends it."""
    runs: Annotated[list[RunClaims], Meta(max_length=MOST_CLAIMS)] = []
    is_last: bool = False


def read_page(entry: bytes) -> ClaimsPage | None:
    """None for any other entry of an outbox."""
    if not entry.startswith(b'{"token":') or len(entry) > _LARGEST_PAGE:
        return None
    try:
        return msgspec.json.decode(entry, type=ClaimsPage)
    except _GARBAGE:
        return None
