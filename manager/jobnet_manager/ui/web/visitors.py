"""Who makes a request: the bearer of a token, or a browser with a session. Every call here may wait for the broker."""

import secrets
from typing import NamedTuple

from starlette.requests import Request

from jobnet.client import Client
from jobnet.model.access import Caller, Role
from jobnet.model.sessions import ByNamedToken, ByProvider, ByServersToken, Grounds, Session
from jobnet_manager.ui.web.provider import Provider
from jobnet_manager.ui.web.tokens import Tokens, seal

_TOKEN_SESSION_S = 7 * 86_400
_PROVIDER_SESSION_S = 12 * 3600
"""The provider is not asked again within a session, so this is how long someone whom it has dropped keeps a role."""


class Visitor(NamedTuple):
    caller: Caller
    proof: str | None = None
    """For a browser, its session's."""

    @property
    def sight(self) -> tuple[Role, tuple[str, ...] | None]:
        """All that decides what a page shows."""
        return self.caller.role, self.caller.projects


class NewSession(NamedTuple):
    cookie: str
    life_s: int
    caller: Caller


class Visitors:
    def __init__(self, client: Client, tokens: Tokens, provider: Provider | None = None) -> None:
        self._operations, self._tokens, self.provider = client.operations, tokens, provider

    def bearer(self, offered: str) -> Visitor | None:
        if caller := self._tokens.by_text(offered):
            return Visitor(caller)
        token = self._operations.token_store.by_text(offered)
        return Visitor(token.caller) if token else None

    def browser(self, cookie: str) -> Visitor | None:
        session = self._operations.session_store.find(cookie)
        caller = self._caller(session.grounds, cookie) if session else None
        return Visitor(caller, session.proof) if session and caller else None

    def sign_in(self, offered: str | ByProvider, earlier_cookie: str | None) -> NewSession | None:
        """Begin a session for a token or for the provider's word, in place of the one that the browser had."""
        cookie = secrets.token_urlsafe(32)
        grounds = offered if isinstance(offered, ByProvider) else self._grounds(offered, cookie)
        if not grounds or not (caller := self._caller(grounds, cookie)):
            return None
        # The browser's other tabs hold the earlier proof. They go on working, unless they were another person's.
        earlier = self.browser(earlier_cookie) if earlier_cookie else None
        proof = earlier.proof if earlier and earlier.proof and earlier.caller == caller else secrets.token_hex(16)
        life_s = _PROVIDER_SESSION_S if isinstance(grounds, ByProvider) else _TOKEN_SESSION_S
        self._operations.session_store.begin(cookie, Session(grounds, proof), caller.name, life_s * 1000)
        if earlier_cookie:
            self.sign_out(earlier_cookie)
        return NewSession(cookie, life_s, caller)

    def sign_out(self, cookie: str) -> None:
        self._operations.session_store.end(cookie)

    def note(self, request: Request, action: str, who: Caller | None, detail: str = "", refused: bool = False) -> None:
        """Add to the audit trail. Whatever a stranger does is a refusal."""
        address = request.client.host[:45] if request.client else "unknown"
        if who:
            self._operations.acting_as(who).sign_ins.note(action, address, detail, refused=refused)
        else:
            self._operations.sign_ins.note_stranger(action, address, detail)

    def _grounds(self, offered: str, cookie: str) -> Grounds | None:
        if self._tokens.by_text(offered):
            return ByServersToken(seal(offered, cookie))
        token = self._operations.token_store.by_text(offered)
        return ByNamedToken(token.id) if token else None

    def _caller(self, grounds: Grounds, cookie: str) -> Caller | None:
        match grounds:
            case ByServersToken():
                return self._tokens.by_seal(grounds.seal, cookie)
            case ByNamedToken():
                token = self._operations.token_store.by_id(grounds.token_id)
                return token.caller if token else None
            case ByProvider() if self.provider and self.provider.keys.issuer == grounds.issuer:
                return self.provider.keys.caller(grounds.name, grounds.groups)
        return None
