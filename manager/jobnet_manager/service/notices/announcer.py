"""Turns the engine's causes into notices, and gathers failures that come thick and fast.

The first failure in a run is told at once. Those in the minute after a notice go into the run's digest, which is sent
when the minute is over or the run ends. It is stored in the commit that adds to it, so the next leader sends it.
"""

from msgspec.json import encode

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.notices import NoticeStore
from jobnet.broker.transport.connection import Broker
from jobnet.model.notices import Digest
from jobnet.model.states import ENDED
from jobnet_manager.engine import Decisions, NoticeCause
from jobnet_manager.service.notices import wording
from jobnet_manager.service.notices.notifier import Notifier

_QUIET_MS = 60_000
_LOOK_MS = 1000


class Announcer:
    def __init__(self, notifier: Notifier, broker: Broker) -> None:
        self._notifier, self._digests = notifier, NoticeStore(broker).digests()
        self._looked_at = 0

    def announce(self, decisions: Decisions, commit: Commit, now: int) -> None:
        """Call this for every commit of the engine's decisions, and at least once a second."""
        touched, others = dict.fromkeys(self._due(now)), []
        for cause in decisions.notice_causes:
            if not (channels := self._notifier.audience(cause.kind, cause.plan.notify)):
                continue
            if cause.kind == "failed":
                self._gather(cause, channels, now)
                touched[cause.run.id] = None
            else:
                others.append((wording.of_cause(cause), channels))
        ended = {change.record.id for change in decisions.changed if change.record.state in ENDED}
        for run in touched | dict.fromkeys(ended & self._digests.keys()):
            self._settle(run, commit, now, has_ended=run in ended)
        for notice, channels in others:  # After the digests, so that a run's end is told last.
            self._notifier.post(notice, channels, commit, now)

    def _due(self, now: int) -> list[str]:
        if 0 <= now - self._looked_at < _LOOK_MS:
            return []
        self._looked_at = now
        return [run for run, digest in self._digests.items() if _is_due(digest, now)]

    def _gather(self, cause: NoticeCause, channels: list[str], now: int) -> None:
        digest = self._digests.setdefault(cause.run.id, Digest(until=now))
        if not digest.first:
            digest.first, digest.name, digest.channels = wording.of_cause(cause), cause.run.name, channels
        if len(digest.lines) == digest.count:
            digest.lines = wording.as_many_as_fit([*digest.lines, wording.in_brief(cause)])
        digest.count += 1

    def _settle(self, run: str, commit: Commit, now: int, has_ended: bool) -> None:
        digest = self._digests[run]
        if has_ended or _is_due(digest, now):
            if digest.first:
                self._notifier.post(wording.of_digest(digest, digest.first), digest.channels, commit, now)
            if has_ended or not digest.first:
                del self._digests[run]
                commit.add("HDEL", Key.NOTICE_DIGESTS, run)
                return
            digest = self._digests[run] = Digest(until=now + _QUIET_MS)
        commit.add("HSET", Key.NOTICE_DIGESTS, run, encode(digest))


def _is_due(digest: Digest, now: int) -> bool:
    """More than a minute left means that the broker's clock went back."""
    return not 0 < digest.until - now <= _QUIET_MS
