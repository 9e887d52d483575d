"""Browsers' sessions, which all web servers share. Only a digest of each cookie is stored."""

import msgspec

from jobnet.broker.keys import session_key, sessions_key
from jobnet.broker.stores.tokens import digest_of
from jobnet.broker.transport.connection import Broker
from jobnet.model.sessions import Session

MOST_PER_NAME = 1000
_SESSION = msgspec.json.Decoder(Session)


class SessionStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def begin(self, cookie: str, session: Session, name: str, life_ms: int) -> None:
        """Beyond `MOST_PER_NAME`, that name's oldest session ends, so no token can fill the broker with them."""
        stored = msgspec.json.encode(session)
        self._broker.run("begin_session", _key(cookie), stored, life_ms, sessions_key(name), MOST_PER_NAME)

    def find(self, cookie: str) -> Session | None:
        stored = self._broker.call("GET", _key(cookie))
        return _SESSION.decode(stored) if stored else None

    def end(self, cookie: str) -> None:
        self._broker.call("DEL", _key(cookie))


def _key(cookie: str) -> str:
    return session_key(digest_of(cookie))
