"""Trying a channel out."""

import secrets

from jobnet.broker.stores.answers import await_answer
from jobnet.broker.stores.notices import Notices
from jobnet.broker.stores.runs import Runs
from jobnet.client.client import Client
from jobnet.errors import JobnetError, NoManager, NotFound
from jobnet.model.notices import Notice
from jobnet.text import quoted, suggestion

_PATIENCE_S = 90


def send_test_notice(client: Client, channel: str) -> str:
    """By the way that real notices take, but with one try. Returns what happened, or raises if it failed."""
    manager, settings = Runs(client.broker).manager()
    if not manager or not settings:
        raise NoManager("No manager is up, so nothing was sent. Start one with `jobnet manager --config FILE`.")
    if channel not in settings.channels:
        named = "of that name" if "/" in channel else quoted(channel)  # It may be a URL, with its secret.
        fix = suggestion(channel, settings.channels) or " Add it to `channels` in the manager's file."
        raise NotFound(f"The manager defines no channel {named}.{fix}")
    request = secrets.token_hex(12)
    body = f"{client.by} asked for this test of channel {quoted(channel)}. Nothing needs doing."
    notice = Notice("test", "jobnet: test notice", body, channel, is_bad_news=False, request=request)
    Notices(client.broker).post(notice)
    for _ in range(_PATIENCE_S):
        if answer := await_answer(client.broker, request, 1000):
            if not answer.accepted:
                raise JobnetError(answer.message)
            return answer.message
    raise JobnetError(f"The notice is still queued after {_PATIENCE_S} s. The manager's log says what holds it up.")
