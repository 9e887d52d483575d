"""Named tokens. Only a digest of each is stored, so a copy of the broker's file lets nobody in."""

import hashlib
import hmac
import re
import secrets

import msgspec

from jobnet.broker.keys import Key
from jobnet.broker.transport.connection import Broker, as_ms
from jobnet.model.access import Token

_TEXT = re.compile(r"jobnet_([!-~]{1,64})_[0-9a-f]{48}")
_TOKEN = msgspec.json.Decoder(Token)


def new_token_text(name: str) -> str:
    """It says what it is and whose, so that one which turns up where it should not can be removed."""
    return f"jobnet_{name}_{secrets.token_hex(24)}"


def digest_of(text: str) -> str:
    """A token has 192 random bits, so no slow hash is needed to keep it from being guessed."""
    return hashlib.sha256(text.encode()).hexdigest()


class TokenStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def add(self, token: Token) -> bool:
        """Safe to repeat. False if another token has the name. A full broker takes it, so one can be replaced."""
        stored = msgspec.json.encode(token)
        self._broker.write_when_full(("HSETNX", Key.TOKENS, token.name, stored))
        return bool(self._broker.call("HGET", Key.TOKENS, token.name) == stored)

    def remove(self, name: str) -> None:
        self._broker.call("HDEL", Key.TOKENS, name)

    def all(self) -> list[Token]:
        """By name, with those that have expired."""
        return sorted(map(_TOKEN.decode, self._broker.call("HVALS", Key.TOKENS)), key=lambda token: token.name)

    def by_text(self, offered: str) -> Token | None:
        """The token that someone offers, if it is valid now."""
        token = self._valid(parts[1]) if (parts := _TEXT.fullmatch(offered)) else None
        return token if token and hmac.compare_digest(token.digest, digest_of(offered)) else None

    def by_id(self, id: str) -> Token | None:
        """The token that began a session, if it is still valid."""
        token = self._valid(id.partition(":")[0])
        return token if token and token.id == id else None

    def _valid(self, name: str) -> Token | None:
        now, stored = self._broker.call_each([("TIME",), ("HGET", Key.TOKENS, name)])
        return token if stored and not (token := _TOKEN.decode(stored)).has_expired(as_ms(now)) else None
