"""What is sent to a channel."""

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
