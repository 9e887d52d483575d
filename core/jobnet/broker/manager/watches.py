"""The manager's writes about watches."""

from collections.abc import Iterable

from msgspec.json import encode

from jobnet.broker.keys import Key, WatchKey
from jobnet.broker.manager.commit import Commit
from jobnet.model.watches import Arrival, KnownFile, Watch

_KNOWN_AFTER_THE_END_S = 30 * 86_400
"""So that a schedule which was removed by mistake, and is deployed again, does not run its files again."""


def replace_watch(commit: Commit, old: Watch | None, new: Watch | None) -> None:
    """What is known of its files moves with a watch to another host, which may see the same ones."""
    if old == new:
        return
    if old and new and old.host != new.host:
        commit.add("COPY", _files(old), _files(new), "REPLACE")
    if old:
        commit.add("HDEL", Key.WATCHES, old.schedule)
        commit.add("HDEL", WatchKey.WATCHES.of(old.host), old.schedule)
        commit.add("HDEL", WatchKey.REPORTS.of(old.host), old.schedule)
        commit.add("EXPIRE", _files(old), _KNOWN_AFTER_THE_END_S)
    if new:
        commit.add("HSET", Key.WATCHES, new.schedule, encode(new))
        if not new.refusal:
            commit.add("HSET", WatchKey.WATCHES.of(new.host), new.schedule, encode(new))
        commit.add("PERSIST", _files(new))


def make_known(commit: Commit, watch: Watch, files: Iterable[Arrival]) -> None:
    parts = [part for file in files for part in (file.path, encode(KnownFile(file.stamp, file.folder)))]
    commit.add_many("HSET", _files(watch), parts)


def _files(watch: Watch) -> str:
    return WatchKey.FILES.of(watch.host, watch.schedule)
