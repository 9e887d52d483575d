"""The OpenID Connect provider: the authorization code flow with PKCE. Authlib speaks it and checks the ID token."""

import os
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from authlib.common.errors import AuthlibBaseError

from jobnet.errors import InputError, JobnetError
from jobnet.files.document import read_bytes
from jobnet.files.validation import load
from jobnet.files.web_file import OidcKeys, WebFile
from jobnet.model.sessions import ByProvider
from jobnet.text import printable

SECRET_VARIABLE = "JOBNET_OIDC_CLIENT_SECRET"
_TIMEOUT_S = 10


class ProviderError(JobnetError):
    """The provider gave no answer, or one that cannot be believed."""


class Attempt(NamedTuple):
    """What a browser holds while it is away at the provider. Only that browser can finish the sign-in."""

    state: str
    nonce: str
    code_verifier: str


class Provider:
    """Nothing is fetched before the first sign-in, so the server starts while the provider is away."""

    def __init__(self, keys: OidcKeys, secret: str | None, own_url: str | None) -> None:
        self.keys, self.own_url, self.host = keys, own_url, urlsplit(keys.issuer).hostname
        self._client = _authlib_client(keys, secret)

    @classmethod
    def from_file(cls, file: Path) -> "Provider | None":
        config, secret = load(WebFile, file), os.environ.pop(SECRET_VARIABLE, "")
        if not config.oidc:
            return None
        if secret_file := config.oidc.client_secret_file:
            secret = read_bytes(file.parent / secret_file).decode(errors="replace")
            if not secret.strip():
                raise InputError(f"{file.parent / secret_file} is empty. Put the client's secret in it.")
        return cls(config.oidc, secret.strip() or None, config.url)

    def begin(self, way_back: str) -> tuple[str, Attempt]:
        """Where to send the browser, and what it must bring back."""
        with self._explained():
            made = self._client.create_authorization_url(way_back)
        return made["url"], Attempt(made["state"], made["nonce"], made["code_verifier"])

    def finish(self, way_back: str, code: str, attempt: Attempt) -> ByProvider:
        """Who has signed in, with those of their groups that have a role."""
        with self._explained():
            token = self._client.fetch_access_token(way_back, code=code, code_verifier=attempt.code_verifier)
            if not (claims := self._client.parse_id_token(token, attempt.nonce)):
                raise ValueError("It sent no ID token.")
            if not {self.keys.name_claim, self.keys.groups_claim} <= claims.keys() and self._has_userinfo:
                claims = self._client.userinfo(token={**token, "userinfo": claims}) | claims
        groups = claims.get(self.keys.groups_claim)
        own = groups if isinstance(groups, list) else [groups]
        return ByProvider(self.keys.issuer, self._name(claims), tuple(name for name in self.keys.roles if name in own))

    @property
    def _has_userinfo(self) -> bool:
        return "userinfo_endpoint" in self._client.server_metadata

    def _name(self, claims: Mapping[str, Any]) -> str:
        """It always has an `@`, which no token's name has. An address that is not verified could be anyone's."""
        is_doubted = self.keys.name_claim == "email" and claims.get("email_verified") in (False, "false")
        name = None if is_doubted else claims.get(self.keys.name_claim)
        return printable(str(name) if "@" in str(name) else f"{name or claims['sub']}@{self.host}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (AuthlibBaseError, OSError, RuntimeError, ValueError) as error:  # Those of requests are OSErrors.
            raise ProviderError(printable(f"{self.host}: {error}")) from None


def _authlib_client(keys: OidcKeys, secret: str | None) -> Any:
    # Not above: these take a fifth of the server's time to start, and most servers have no provider.
    from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
    from authlib.integrations.requests_client import OAuth2Session

    class OpenIdClient(OAuth2Mixin[Any], OpenIDMixin, BaseApp[Any]):
        client_cls = OAuth2Session

    return OpenIdClient(
        FrameworkIntegration("oidc"),
        client_id=keys.client,
        client_secret=secret,
        issuer=keys.issuer,
        server_metadata_url=f"{keys.issuer.removesuffix('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": " ".join(dict.fromkeys(["openid", *keys.scopes])),
            "code_challenge_method": "S256",
            "default_timeout": _TIMEOUT_S,
            "verify": ssl.get_default_verify_paths().cafile or True,  # A company's own authority is there.
        },
    )
