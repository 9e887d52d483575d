"""Who asks something of a cluster, and the tokens by which the server knows them."""

from enum import StrEnum, auto

from msgspec import Struct

WITHHELD = "An admin can see the details, which may concern other projects."
"""What a limited caller is told in place of words that could name anything."""


class Role(StrEnum):
    """Each may do all that those before it may."""

    VIEWER = auto()
    OPERATOR = auto()
    DEPLOYER = auto()
    ADMIN = auto()

    def includes(self, other: "Role") -> bool:
        return _RANKS[self] >= _RANKS[other]


_RANKS = {role: rank for rank, role in enumerate(Role)}


class Caller(Struct, frozen=True):
    """Whoever has the broker's password is `Caller(name)`: an admin of everything, under a name of their choosing."""

    name: str
    role: Role = Role.ADMIN
    projects: tuple[str, ...] | None = None
    """None for all of them. Otherwise the caller is *limited*, and nothing else exists for it."""
    verified: bool = False
    """The server has the name from a token or a sign-on, so the caller could not choose it."""

    @property
    def is_limited(self) -> bool:
        return self.projects is not None

    def sees(self, project: str | None) -> bool:
        """What was stored before there were projects has none, and is out of a limited caller's sight."""
        return self.projects is None or project in self.projects


class Token(Struct, frozen=True):
    """What is stored of a named token. The token itself is not."""

    name: str
    digest: str
    role: Role
    projects: tuple[str, ...] | None
    added_by: str
    added_at: int
    expires_at: int | None = None

    @property
    def id(self) -> str:
        """What a session remembers. It is no secret, and a later token of the same name has another."""
        return f"{self.name}:{self.digest[:16]}"

    @property
    def caller(self) -> Caller:
        return Caller(self.name, self.role, self.projects, verified=True)

    def has_expired(self, now: int) -> bool:
        return self.expires_at is not None and self.expires_at <= now
