"""One try at sending a notice through apprise."""

import logging
import re
import threading
from collections import Counter
from hashlib import sha256
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from jobnet.model.notices import Notice
from jobnet_manager.service.notices.escaping import as_text

_TIMEOUT_S = 30
_NO_ANSWER = "it could not be reached, refused the login or a recipient, or did not answer in time"


class _Recipients:
    """apprise's services ask whether each recipient has a message already, and say when one has taken it.

    apprise remembers that only within one call. This answers for it, from a set that outlives a try.
    """

    def __init__(self, reached: set[str]) -> None:
        self._reached = reached
        self._pieces = Counter[str]()
        """How often each was asked about: once for each piece of a message that is split."""

    def is_delivered(self, key: Any, per_message: bool = False) -> bool:
        self._pieces[repr(key)] += 1
        return self._fingerprint(key, per_message) in self._reached

    def mark_delivered(self, key: Any, per_message: bool = False) -> None:
        if type(key) is not object:  # That one stands for a whole piece, and skipping a piece would upset the count.
            self._reached.add(self._fingerprint(key, per_message))

    def _fingerprint(self, key: Any, per_message: bool) -> str:
        """A recipient is part of the URL, and may be a token."""
        return sha256(f"{0 if per_message else self._pieces[repr(key)]} {key!r}".encode()).hexdigest()[:16]


def send(url: str, notice: Notice, reached: set[str]) -> str | None:
    """Why it failed, if it did. It skips the recipients in `reached`, and adds those that take the notice."""
    outcome: list[str | None] = []
    # apprise's own time limit would leave a try that hangs in a small pool of threads, which all channels share.
    thread = threading.Thread(target=lambda: outcome.append(_send(url, notice, reached)), daemon=True)
    thread.start()
    thread.join(_TIMEOUT_S)
    return outcome[0] if outcome else _NO_ANSWER


def _send(url: str, notice: Notice, reached: set[str]) -> str | None:
    """The cause is in our own words, because apprise's quote parts of the URL."""
    channel, recipients = Apprise([url], AppriseAsset(service_timeout=0)), _Recipients(reached)
    vars(channel[0]).update(is_delivered=recipients.is_delivered, mark_delivered=recipients.mark_delivered)
    title, body = as_text(channel[0], notice.title, notice.body)
    kind = NotifyType.FAILURE if notice.is_bad_news else NotifyType.SUCCESS
    result = channel.notify(body, title, kind, NotifyFormat.TEXT, log_level=logging.WARNING)
    if result:
        return None
    status = re.search(r"error=([1-5][0-9][0-9])\b", " ".join(entry.message for entry in result.logs()))
    return f"it answered with status {status[1]}" if status else _NO_ANSWER
