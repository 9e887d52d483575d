"""The stream of notices. One enters it in the commit that causes it, and leaves once delivered or given up on.

Every write here goes on in a full broker, which is when someone most needs to be told.
"""

from typing import TypeVar

import msgspec
from msgspec.json import encode

from jobnet.broker.keys import Key, RunKey
from jobnet.broker.stores.answers import answering
from jobnet.broker.stores.archive import new_stamp
from jobnet.broker.transport.connection import Broker, Command, as_dict, entry_time
from jobnet.model.messages import Answer
from jobnet.model.notices import ChannelFailure, Digest, Notice, Tries
from jobnet.model.records import Action

T = TypeVar("T")
_NOTICE = msgspec.json.Decoder(Notice)


class NoticeStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def post(self, notice: Notice) -> None:
        self._broker.write_when_full(posting(notice))

    def after(self, entry: str, block_ms: int) -> list[tuple[str, Notice]]:
        found = self._broker.read_after({Key.NOTICES: entry.encode()}, 100, block_ms).get(Key.NOTICES, [])
        return [(entry.decode(), _NOTICE.decode(notice)) for entry, notice in found]

    def find(self, entry: str) -> Notice | None:
        found = self._broker.call("XRANGE", Key.NOTICES, entry, entry)
        return _NOTICE.decode(found[0][1][1]) if found else None

    def oldest_at(self) -> int | None:
        """When the oldest undelivered notice was stored."""
        found = self._broker.call("XRANGE", Key.NOTICES, "-", "+", "COUNT", 1)
        return entry_time(found[0][0]) if found else None

    def remove(self, entry: str) -> None:
        self._broker.write_when_full(("XDEL", Key.NOTICES, entry), ("HDEL", Key.NOTICE_TRIES, entry))

    def tries(self, entry: str) -> Tries:
        return msgspec.json.decode(self._broker.call("HGET", Key.NOTICE_TRIES, entry) or b"{}", type=Tries)

    def set_tries(self, entry: str, tries: Tries) -> None:
        self._broker.write_when_full(("HSET", Key.NOTICE_TRIES, entry, encode(tries)))

    def failing_channels(self) -> dict[str, ChannelFailure]:
        return self._hash(Key.FAILING_CHANNELS, ChannelFailure)

    def set_failure(self, channel: str, failure: ChannelFailure | None) -> None:
        self._broker.write_when_full(failing(channel, failure) if failure else ("HDEL", Key.FAILING_CHANNELS, channel))

    def remark(self, run: str, action: Action) -> None:
        self._broker.run("remark", run, RunKey.HISTORY.of(run), encode(action), new_stamp())

    def answer(self, request: str, answer: Answer) -> None:
        self._broker.write_when_full(*answering(request, answer))

    def digests(self) -> dict[str, Digest]:
        return self._hash(Key.NOTICE_DIGESTS, Digest)

    def offline_hosts(self) -> set[str]:
        return {host.decode() for host in self._broker.call("SMEMBERS", Key.OFFLINE_HOSTS)}

    def blocking_hosts(self) -> dict[str, tuple[int, int]]:
        return self._hash(Key.BLOCKING_HOSTS, tuple[int, int])

    def problems_told(self) -> dict[str, int]:
        return self._hash(Key.PROBLEMS_TOLD, int)

    def _hash(self, key: str, kind: type[T]) -> dict[str, T]:
        found = as_dict(self._broker.call("HGETALL", key))
        return {field.decode(): msgspec.json.decode(value, type=kind) for field, value in found.items()}


def posting(notice: Notice) -> Command:
    return "XADD", Key.NOTICES, "*", "notice", encode(notice)


def failing(channel: str, failure: ChannelFailure) -> Command:
    return "HSET", Key.FAILING_CHANNELS, channel, encode(failure)
