"""Who hears of what. A notice is stored in the commit that causes it, so no crash can part the two."""

from collections.abc import Iterable

from msgspec.structs import replace

from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.runs import add_to_history
from jobnet.broker.stores.notices import failing
from jobnet.log import log
from jobnet.model.notices import ChannelFailure, Notice, Topic
from jobnet.model.plan import Subscription
from jobnet.model.records import Action
from jobnet.text import quoted
from jobnet_manager.service.options import Options


def no_such_channel(notice: Notice) -> str:
    return (
        f"The `{notice.topic}` notice was not delivered: the manager defines no channel {quoted(notice.channel)}. "
        "Add it to `channels` in the manager's file."
    )


class Notifier:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._for_all = [Subscription(entry.channel, tuple(entry.on)) for entry in options.config.notify]

    def audience(self, topic: Topic, own: Iterable[Subscription] = ()) -> list[str]:
        """Each channel once, however many entries name it."""
        if not self._options.sends_notices:
            return []
        return list(dict.fromkeys(entry.channel for entry in [*own, *self._for_all] if topic in entry.on))

    def post(self, notice: Notice, channels: Iterable[str], commit: Commit, now: int) -> None:
        for channel in channels:
            notice = replace(notice, channel=channel)
            if channel in self._options.config.channels:
                commit.notice(notice)
                continue
            log.warning("%s: %s", notice.run or notice.title, problem := no_such_channel(notice))
            commit.add(*failing(channel, ChannelFailure(now, None)))
            if notice.run:
                add_to_history(commit, notice.run, Action(now, "manager", "notify", note=problem))
