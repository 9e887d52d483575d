"""What is sent to a channel, and what the broker keeps about sending it."""

from typing import Literal

from msgspec import Struct

Topic = Literal["failed", "late", "missed", "ended", "host_offline", "health", "blocked", "test"]


class Notice(Struct, omit_defaults=True):
    topic: Topic
    title: str
    body: str
    channel: str = ""
    """The channel's name. Its URL is a secret."""
    run: str = ""
    """The run whose history shows what became of it."""
    is_bad_news: bool = True
    request: str = ""
    """Of a test: the id under which someone waits for the outcome."""


class Digest(Struct, omit_defaults=True):
    """The failures in one run since its last `failed` notice."""

    until: int
    """When the next notice may go."""
    count: int = 0
    first: Notice | None = None
    """The first failure's own notice, which is sent if no other joins it."""
    lines: list[str] = []
    """One for each failure, as far as a notice has room."""
    name: str = ""
    """The jobnet's."""
    channels: list[str] = []


class Tries(Struct, omit_defaults=True):
    """How far the delivery of one notice has come."""

    count: int = 0
    last_at: int = 0
    reached: set[str] = set()
    """Fingerprints of the channel's recipients that have the notice, and must not get it again."""


class ChannelFailure(Struct):
    at: int
    why: str | None
    """None if the manager defines no channel of that name."""
