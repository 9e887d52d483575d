"""The manager's answer to a request, which waits in the broker for a while for whoever asked."""

import msgspec

from jobnet.broker.keys import answer_key
from jobnet.broker.transport.connection import Broker, Command
from jobnet.model.messages import Answer

ANSWER_TTL_S = 300


def answering(request: str, answer: Answer) -> list[Command]:
    key = answer_key(request)
    return [("XADD", key, "*", "answer", msgspec.json.encode(answer)), ("EXPIRE", key, ANSWER_TTL_S)]


def await_answer(broker: Broker, request: str, block_ms: int) -> Answer | None:
    key = answer_key(request)
    for _, answer in broker.read([key], 1, block_ms).get(key, ()):
        return msgspec.json.decode(answer, type=Answer)
    return None
