"""One try at delivering a notice, and the record of how it went."""

import logging
import re
from collections.abc import Mapping

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from jobnet.broker.stores.notices import NoticeStore
from jobnet.broker.transport.connection import Broker, entry_time
from jobnet.log import log
from jobnet.model.messages import Answer
from jobnet.model.notices import Notice
from jobnet.model.records import Action
from jobnet.text import quoted
from jobnet_manager.service.notices.notifier import no_such_channel

_STALE_MS = 24 * 3_600_000


def send(url: str, notice: Notice) -> str | None:
    """Why it failed, if it did. In our own words, because apprise's quote parts of the URL."""
    kind = NotifyType.FAILURE if notice.is_bad_news else NotifyType.SUCCESS
    # The time limit is RQ's, whose signal apprise takes for a failure. Its own would leave a thread hanging.
    channel = Apprise([url], AppriseAsset(service_timeout=0))
    title, body = notice.title, notice.body
    if channel[0].service_name == "Discord":
        # apprise escapes text for the other services. Discord would page whoever a name like @everyone spells.
        title, body = (text.replace("@", "@\N{ZERO WIDTH SPACE}") for text in (title, body))
    result = channel.notify(body, title, kind, NotifyFormat.TEXT, log_level=logging.WARNING)
    if result:
        return None
    if status := re.search(r"error=([1-5][0-9][0-9])\b", " ".join(entry.message for entry in result.logs())):
        return f"it answered with status {status[1]}"
    return "it could not be reached, refused the login, or did not answer in time"


class Courier:
    def __init__(self, broker: Broker, urls: Mapping[str, str]) -> None:
        self._broker, self._notices, self._urls = broker, NoticeStore(broker), urls

    def deliver(self, entry: str, number: int, is_last: bool) -> bool:
        """False if it needs another try. It leaves the stream last, so a crash can repeat it but not lose it."""
        if not (notice := self._notices.find(entry)):
            return True
        what, where = f"The `{notice.topic}` notice", quoted(notice.channel)
        if notice.channel not in self._urls:
            self._record(notice, False, no_such_channel(notice))
        elif not (problem := send(self._urls[notice.channel], notice)):
            when = f" at try {number}" if number > 1 else ""
            self._record(notice, True, f"{what} was delivered to {where}{when}.")
        elif notice.request:
            self._record(notice, False, f"{what} was not delivered to {where}: {problem}. Check the channel's URL.")
        # Without the age limit, a channel that hangs could gather notices faster than their tries run out.
        elif is_last or self._broker.time() - entry_time(entry.encode()) > _STALE_MS:
            self._record(notice, False, f"{what} was not delivered to {where}: {problem}. Gave up at try {number}.")
        else:
            if number == 1:
                self._record(notice, False, f"{what} was not delivered to {where}: {problem}. It is tried again.")
            return False
        self._notices.remove(entry)
        return True

    def _record(self, notice: Notice, delivered: bool, outcome: str) -> None:
        about = notice.run or notice.title.removeprefix("jobnet: ")
        log.log(logging.INFO if delivered else logging.WARNING, "%s: %s", about, outcome)
        if notice.run:
            self._notices.remark(notice.run, Action(self._broker.time(), "manager", "notify", note=outcome))
        if notice.request:
            self._notices.answer(notice.request, Answer(delivered, outcome))
