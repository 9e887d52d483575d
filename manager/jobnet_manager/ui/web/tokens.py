"""The server's own two tokens. They come from its environment, so they work with no set-up and with no broker."""

import hmac
import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from jobnet.errors import InputError
from jobnet.files.document import read_bytes
from jobnet.files.saving import save_all
from jobnet.model.access import Caller, Role

FULL_VARIABLE = "JOBNET_WEB_TOKEN"
READ_VARIABLE = "JOBNET_WEB_READ_TOKEN"
# No named token can have either name.
_ADMIN = Caller("web", Role.ADMIN, verified=True)
_VIEWER = Caller("web:read", Role.VIEWER, verified=True)


@dataclass(frozen=True, repr=False)
class Tokens:
    full: str
    read_only: str | None = None
    is_generated: bool = False

    @classmethod
    def take_from_environment(cls) -> Self:
        """Read the tokens and remove them from the environment, so that no child process inherits them."""
        full, read_only = _take(FULL_VARIABLE), _take(READ_VARIABLE)
        if full and full == read_only:
            raise InputError(f"{READ_VARIABLE} is the same as {FULL_VARIABLE}, so it could change things. Use another.")
        return cls(full or secrets.token_hex(16), read_only, is_generated=not full)

    def kept_in(self, file: Path) -> "Tokens":
        """With the token that was generated at the first start, so that a restart signs nobody out."""
        if not self.is_generated:
            return self
        if not file.exists():
            save_all({file: f"{self.full}\n"}, private=True)
        if not (kept := re.fullmatch(rb"\s*([!-~]+)\s*", read_bytes(file))):
            raise InputError(f"{file} does not hold a token. Remove it, and a new one will be made.")
        return Tokens(kept[1].decode(), self.read_only, is_generated=True)

    @property
    def environment(self) -> dict[str, str]:
        return {FULL_VARIABLE: self.full, READ_VARIABLE: self.read_only or ""}

    def by_text(self, offered: str) -> Caller | None:
        return next((caller for token, caller in self._callers.items() if same(token, offered)), None)

    def by_seal(self, offered: str, cookie: str) -> Caller | None:
        """Whose token began this cookie's session, if that is still one of the two."""
        return next((caller for token, caller in self._callers.items() if same(seal(token, cookie), offered)), None)

    @property
    def _callers(self) -> dict[str, Caller]:
        return {self.full: _ADMIN} | ({self.read_only: _VIEWER} if self.read_only else {})


def same(secret: str, offered: str) -> bool:
    return hmac.compare_digest(secret.encode(), offered.encode(errors="replace"))


def seal(token: str, cookie: str) -> str:
    return hmac.new(token.encode(), cookie.encode(), "sha256").hexdigest()


def _take(variable: str) -> str | None:
    token = os.environ.pop(variable, "").strip()
    if not re.fullmatch("[ -~]*", token):
        raise InputError(f"{variable} must be printable ASCII, to fit in a header. Try `openssl rand -hex 24`.")
    return token or None
