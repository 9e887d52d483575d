"""The keys of the web server's file: the OpenID Connect provider, and what its groups may do."""

import re
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from jobnet.files.fields import FixedText, OneOrMany, ProjectName
from jobnet.files.validation import FileModel, ForProjects
from jobnet.model.access import Caller, Role
from jobnet.text import quoted

_SAFE_ORIGIN = r"(https://([\w.-]+|\[[\w:]+\])|http://(localhost|127(\.\d+){3}|\[::1\]))(:\d{1,5})?"


def _issuer(url: str) -> str:
    if not re.fullmatch(rf"{_SAFE_ORIGIN}(/[^\s?#]*)?", url):
        raise ValueError(f"must be like https://login.example.com/realm, not {quoted(url)}. Only loopback may be http.")
    if "/.well-known/" in url:
        raise ValueError('is the address of the provider\'s settings. Leave out "/.well-known/" and what follows.')
    return url


def _origin(url: str) -> str:
    if not re.fullmatch(rf"{_SAFE_ORIGIN}/?", url):
        raise ValueError(f"must be like https://jobnet.example.com, with no path, not {quoted(url)}.")
    return url.removesuffix("/")


def _role(name: object) -> Role:
    if name not in list(Role):
        raise ValueError(f"must be one of {', '.join(Role)}, not {quoted(str(name))}.")
    return Role(str(name))


class GroupKeys(ForProjects):
    role: Annotated[Role, BeforeValidator(_role)]
    projects: OneOrMany[ProjectName] | None = None
    """The only projects that its members see and reach. Default: all."""


def _group(value: Any) -> Any:
    return {"role": value} if isinstance(value, str) else value


class OidcKeys(FileModel):
    issuer: Annotated[FixedText, AfterValidator(_issuer)]
    """The provider's address, exactly as its ID tokens give it."""
    client: FixedText
    """The client ID under which the provider knows jobnet."""
    client_secret_file: FixedText | None = None
    """Default: the secret is in JOBNET_OIDC_CLIENT_SECRET, or the client has none."""
    roles: dict[str, Annotated[GroupKeys, BeforeValidator(_group)]]
    """For each of the provider's groups, a role, or `{role: …, projects: […]}`. Anyone else is refused."""
    scopes: OneOrMany[FixedText] = Field(default_factory=lambda: ["email", "profile"])
    """What to ask for, besides `openid`. Some providers need `groups` here."""
    groups_claim: FixedText = "groups"
    name_claim: FixedText = "email"
    """Histories record this. Choose one that users cannot edit."""

    @field_validator("roles")
    @classmethod
    def _some_group(cls, roles: dict[str, GroupKeys]) -> dict[str, GroupKeys]:
        if not roles:
            raise ValueError("names no group, so nobody could sign in. Add one, like `batch-admins: admin`.")
        return roles

    def caller(self, name: str, groups: Iterable[str]) -> Caller | None:
        """The highest role among the groups, in the projects of the groups that give that very role."""
        own = [self.roles[group] for group in groups if group in self.roles]
        if not (highest := [one for one in own if all(one.role.includes(other.role) for other in own)]):
            return None
        is_limited = all(one.projects for one in highest)
        projects = tuple(sorted({project for one in highest for project in one.projects or ()}))
        return Caller(name, highest[0].role, projects if is_limited else None, verified=True)


class WebFile(FileModel):
    """How people sign in to `jobnet web`."""

    url: Annotated[FixedText, AfterValidator(_origin)] | None = None
    """Where browsers reach the server. Default: what each request's `Host` and `X-Forwarded-Proto` say."""
    oidc: OidcKeys | None = None
    """Single sign-on through an OpenID Connect provider."""
