"""What real chat services would be sent, as a local server receives it."""

import pytest
from apprise import Apprise
from apprise.plugins.discord import NotifyDiscord

from jobnet.model.notices import Notice
from jobnet_manager.service.notices import escaping
from jobnet_manager.service.notices.sending import send

NAMES = "@all <!here> <@123> ~town #general [pay](http://example.com) *bold* a_b"
NOTICE = Notice("failed", f"{NAMES} failed", f"Job: {NAMES}")


@pytest.mark.parametrize(
    ("url", "field"),
    [
        ("mmost://127.0.0.1:PORT/token", "text"),
        ("rocket://one/two@127.0.0.1:PORT/#ops?mode=webhook", "text"),
        ("nctalk://user:password@127.0.0.1:PORT/room", "message"),
        (f"discord://{'1' * 24}/{'t' * 64}", "content"),
    ],
)
def test_a_name_pages_nobody_and_stays_text_in_a_chat(hook, monkeypatch, url, field):
    monkeypatch.setattr(NotifyDiscord, "notify_url", f"http://127.0.0.1:{hook.server_port}")
    assert send(url.replace("PORT", str(hook.server_port)), NOTICE, set()) is None
    text = hook.received[0][field]
    assert not [live for live in ("@all", "<!here", "<@123", "~town", "#general", "[pay](", " *bold*") if live in text]
    assert text.replace("\N{ZERO WIDTH SPACE}", "").replace("\\", "").count(NAMES) == 2


def test_a_webhook_gets_names_as_they_are(hook):
    assert send(hook.url, NOTICE, set()) is None
    assert (hook.received[0]["title"], hook.received[0]["message"]) == (NOTICE.title, NOTICE.body)


def test_the_services_that_escaping_names_are_apprises():
    known = {str(schema["service_name"]) for schema in Apprise().details(show_disabled=True)["schemas"]}
    assert known >= escaping._READ_AS_IT_IS | escaping._READ_TEXT_AS_MARKDOWN


@pytest.mark.parametrize("length", [10, 9000])
def test_each_room_gets_each_piece_once_however_many_tries_it_takes(hook, length):
    url = f"mmost://127.0.0.1:{hook.server_port}/token?channels=one,two&overflow=split"
    notice, reached = Notice("failed", "title", "x" * length), set()
    hook.statuses = [200, 500]
    assert [send(url, notice, reached) for _ in range(2)] == ["it answered with status 500", None]
    for room in ("one", "two"):
        assert sum(message["text"].count("x") for message in hook.received if message["channel"] == room) == length
