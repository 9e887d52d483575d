"""What is kept of a browser that has signed in.

A session holds no rights. It says how it began, and the server works them out from that at every request. So they end
with the token, or with the group's line in the server's file.
"""

from msgspec import Struct


class ByNamedToken(Struct, frozen=True, tag=True):
    token_id: str


class ByServersToken(Struct, frozen=True, tag=True):
    seal: str
    """Made from the cookie and the token, so it shows nothing of either to someone who reads the broker."""


class ByProvider(Struct, frozen=True, tag=True):
    issuer: str
    name: str
    groups: tuple[str, ...]


Grounds = ByNamedToken | ByServersToken | ByProvider


class Session(Struct, frozen=True):
    grounds: Grounds
    proof: str
    """The anti-forgery value that our pages send with each change, and that other sites cannot know."""
