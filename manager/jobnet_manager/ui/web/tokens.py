"""The tokens, and the signed sessions that browsers hold in their place."""

import hmac
import os
import re
import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from typing import NamedTuple, Self

from jobnet.errors import InputError

FULL_VARIABLE = "JOBNET_WEB_TOKEN"
READ_VARIABLE = "JOBNET_WEB_READ_TOKEN"
SESSION_S = 7 * 86_400


class Visitor(NamedTuple):
    name: str
    can_change: bool
    proof: str | None = None
    """For a browser, the anti-forgery value that our pages send with each change and other sites cannot know."""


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

    @property
    def environment(self) -> dict[str, str]:
        return {FULL_VARIABLE: self.full, READ_VARIABLE: self.read_only or ""}

    def bearer(self, offered: str) -> Visitor | None:
        return next((Visitor("api", token == self.full) for token in self._all if same(token, offered)), None)

    def new_session(self, offered: str, name: str, now: float) -> str | None:
        """A signed cookie for a valid token. The cookie does not reveal the token, and dies when the token changes."""
        claim = f"{int(now) + SESSION_S}.{urlsafe_b64encode(name.encode()).decode().rstrip('=')}"
        return f"{claim}.{_sign(offered, claim)}" if self.bearer(offered) else None

    def session(self, cookie: str, now: float) -> Visitor | None:
        claim, _, signature = cookie.rpartition(".")
        for token in self._all:
            if same(_sign(token, claim), signature):
                until, name = claim.split(".")
                proof = _sign(token, f"proof of {claim}")
                visitor = Visitor(urlsafe_b64decode(f"{name}==").decode(), token == self.full, proof)
                return visitor if now < int(until) else None
        return None

    @property
    def _all(self) -> list[str]:
        return [self.full, self.read_only] if self.read_only else [self.full]


def same(secret: str, offered: str) -> bool:
    return hmac.compare_digest(secret.encode(), offered.encode(errors="replace"))


def _sign(token: str, claim: str) -> str:
    return hmac.new(token.encode(), claim.encode(errors="replace"), "sha256").hexdigest()


def _take(variable: str) -> str | None:
    token = os.environ.pop(variable, "").strip()
    if not re.fullmatch("[ -~]*", token):
        raise InputError(f"{variable} must be printable ASCII, to fit in a header. Try `openssl rand -hex 24`.")
    return token or None
