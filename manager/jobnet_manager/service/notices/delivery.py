"""When a notice is tried and when it is given up on, and the record of how it went."""

import logging
from collections.abc import Mapping

from jobnet.broker.stores.notices import NoticeStore
from jobnet.broker.transport.connection import Broker, entry_time
from jobnet.log import log
from jobnet.model.messages import Answer
from jobnet.model.notices import ChannelFailure, Notice, Tries
from jobnet.model.records import Action
from jobnet.text import quoted
from jobnet_manager.service.notices.notifier import no_such_channel
from jobnet_manager.service.notices.sending import send

_MOST_TRIES = 15
"""With pauses that double from a second, four and a half hours."""
_TRIES_OF_A_FAILING_CHANNEL = 4
_STALE_MS = 24 * 3_600_000


class Courier:
    def __init__(self, broker: Broker, urls: Mapping[str, str]) -> None:
        self._broker, self._notices, self._urls = broker, NoticeStore(broker), urls

    def deliver(self, entry: str) -> float | None:
        """Try a notice if it is due. Returns the seconds until its next try, if it needs one.

        The notice leaves the stream last, so a crash can repeat it but not lose it.
        """
        if not (notice := self._notices.find(entry)):
            return None
        tries = self._notices.tries(entry)
        if 0 <= (waited_ms := self._broker.time() - tries.last_at) < _pause_ms(tries):
            return (_pause_ms(tries) - waited_ms) / 1000
        if notice.channel not in self._urls:
            self._record(notice, False, no_such_channel(notice))
        elif not self._try(entry, notice, tries):
            return _pause_ms(tries) / 1000
        self._notices.remove(entry)
        return None

    def _try(self, entry: str, notice: Notice, tries: Tries) -> bool:
        """Whether the notice is done with."""
        what, where = f"The `{notice.topic}` notice", quoted(notice.channel)
        problem = send(self._urls[notice.channel], notice, tries.reached)
        tries.count, tries.last_at = tries.count + 1, self._broker.time()
        if not problem:
            self._notices.set_failure(notice.channel, None)
            when = f" at try {tries.count}" if tries.count > 1 else ""
            self._record(notice, True, f"{what} was delivered to {where}{when}.")
            return True
        failure = f"{what} was not delivered to {'all of ' if tries.reached else ''}{where}: {problem}."
        if notice.request:
            self._record(notice, False, f"{failure} Check the channel's URL.")
            return True
        # Without the age limit, a channel that hangs could gather notices faster than their tries run out.
        is_last = tries.count >= _MOST_TRIES or tries.last_at - entry_time(entry.encode()) > _STALE_MS
        if is_last or tries.count >= _TRIES_OF_A_FAILING_CHANNEL:
            self._notices.set_failure(notice.channel, ChannelFailure(tries.last_at, problem))
        if is_last:
            self._record(notice, False, f"{failure} Gave up at try {tries.count}.")
            return True
        self._notices.set_tries(entry, tries)
        if tries.count == 1:
            self._record(notice, False, f"{failure} It is tried again.")
        return False

    def _record(self, notice: Notice, delivered: bool, outcome: str) -> None:
        about = notice.run or notice.title.removeprefix("jobnet: ")
        log.log(logging.INFO if delivered else logging.WARNING, "%s: %s", about, outcome)
        if notice.run:
            self._notices.remark(notice.run, Action(self._broker.time(), "manager", "notify", note=outcome))
        if notice.request:
            self._notices.answer(notice.request, Answer(delivered, outcome))


def _pause_ms(tries: Tries) -> int:
    return 500 << tries.count if tries.count else 0
