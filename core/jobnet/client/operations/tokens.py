"""Operations on the named tokens with which people and programs reach the server. None needs a manager."""

import datetime
import re
from collections.abc import Sequence

from msgspec import Struct

from jobnet.broker.stores.tokens import TokenStore, digest_of, new_token_text
from jobnet.client.operations.connection import Connection, until_acknowledged
from jobnet.errors import InputError, NotFound
from jobnet.model.access import Caller, Role, Token
from jobnet.model.projects import require_project_name
from jobnet.model.times import instant
from jobnet.text import quoted, suggestion

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
"""With no `@`, a token cannot pass for someone who signs on, or who uses the broker."""
_RESERVED_NAMES = {"api", "jobnet", "manager", "schedule", "web"}
_MOST_PROJECTS = 100
_LONGEST_LIFE_MS = 36_500 * 86_400_000


class TokenStatus(Struct):
    name: str
    role: Role
    projects: list[str] | None
    """None for all of them."""
    added_by: str
    added_at: datetime.datetime
    expires_at: datetime.datetime | None
    expired: bool


class TokenOperations:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def caller(self) -> Caller:
        """Whom the cluster takes the caller for."""
        return self._connection.caller

    def add(self, name: str, role: Role, projects: Sequence[str] | None = None, life_ms: int | None = None) -> str:
        """Make a token, and give its text, which cannot be had again."""
        _require_sense(name, projects, life_ms)
        text, now = new_token_text(name), self._connection.broker.time()
        limits = None if projects is None else tuple(sorted(set(projects)))
        token = Token(name, digest_of(text), role, limits, self._connection.caller.name, now, life_ms and now + life_ms)
        in_doubt = f"The token may have been stored. If `jobnet token list` has {name}, remove it and add it again."
        if not until_acknowledged(lambda: self._store.add(token), in_doubt):
            raise InputError(f"There is a token {name} already. Take another name, or `jobnet token remove {name}`.")
        return text

    def all(self) -> list[TokenStatus]:
        now = self._connection.broker.time()
        return [_status(token, now) for token in self._store.all()]

    def remove(self, name: str) -> None:
        """The server asks for the token at every request, so its sessions end with it."""
        if name not in (names := [token.name for token in self._store.all()]):
            fix = suggestion(name, names) or " `jobnet token list` shows those that there are."
            named = "of that name" if name.startswith("jobnet_") else quoted(name)  # It may be the token itself.
            raise NotFound(f"There is no token {named}.{fix}")
        until_acknowledged(lambda: self._store.remove(name), "The token may still be valid. Remove it again.")

    @property
    def _store(self) -> TokenStore:
        return TokenStore(self._connection.broker)


def _require_sense(name: str, projects: Sequence[str] | None, life_ms: int | None) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{quoted(name)} cannot be a token's name. Use 1 to 64 letters, digits, dots, dashes and underscores, "
            "starting with a letter or digit."
        )
    if name.lower() in _RESERVED_NAMES:
        raise InputError(f"Histories use {quoted(name)} for jobnet itself. Name the token after whoever will hold it.")
    if projects is not None and not 0 < len(projects) <= _MOST_PROJECTS:
        raise InputError(f"A token is limited to 1 to {_MOST_PROJECTS} projects, not {len(projects):,}.")
    for project in projects or ():
        require_project_name(project)
    if life_ms is not None and not 0 < life_ms <= _LONGEST_LIFE_MS:
        raise InputError("A token's expiry must be above 0 and within 100 years. Leave it out for one that lasts.")


def _status(token: Token, now: int) -> TokenStatus:
    projects = None if token.projects is None else list(token.projects)
    added_at, expires_at = instant(token.added_at), instant(token.expires_at)
    assert added_at
    return TokenStatus(token.name, token.role, projects, token.added_by, added_at, expires_at, token.has_expired(now))
