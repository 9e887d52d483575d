"""The stream of notices. One enters it in the commit that causes it, and leaves once delivered or given up on."""

import msgspec
from msgspec.json import encode

from jobnet.broker.keys import Key, RunKey
from jobnet.broker.stores.answers import answering
from jobnet.broker.transport.connection import Broker, Command
from jobnet.model.messages import Answer
from jobnet.model.notices import Notice
from jobnet.model.records import Action

_NOTICE = msgspec.json.Decoder(Notice)


class NoticeStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def post(self, notice: Notice) -> None:
        self._broker.call(*posting(notice))

    def after(self, entry: str, block_ms: int) -> list[tuple[str, Notice]]:
        found = self._broker.read_after({Key.NOTICES: entry.encode()}, 100, block_ms).get(Key.NOTICES, [])
        return [(entry.decode(), _NOTICE.decode(notice)) for entry, notice in found]

    def find(self, entry: str) -> Notice | None:
        found = self._broker.call("XRANGE", Key.NOTICES, entry, entry)
        return _NOTICE.decode(found[0][1][1]) if found else None

    def remove(self, entry: str) -> None:
        self._broker.call("XDEL", Key.NOTICES, entry)

    def remark(self, run: str, action: Action) -> None:
        self._broker.run("remark", run, RunKey.HISTORY.of(run), encode(action))

    def answer(self, request: str, answer: Answer) -> None:
        self._broker.call_each(answering(request, answer))

    def offline_hosts(self) -> set[str]:
        return {host.decode() for host in self._broker.call("SMEMBERS", Key.OFFLINE_HOSTS)}


def posting(notice: Notice) -> Command:
    return "XADD", Key.NOTICES, "*", "notice", encode(notice)
