"""What `jobnet health` says. `--json` prints these as they are, so users' scripts depend on every name."""

from msgspec import Struct


class Problem(Struct, frozen=True):
    """Something that needs a person."""

    id: str
    """Like `host_trouble:db1`. It stays the same for as long as the problem lasts, so that it is told only once."""
    message: str
    """What is wrong, and what to do."""
