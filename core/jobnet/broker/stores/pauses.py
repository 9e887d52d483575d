"""Pausing the whole cluster."""

import msgspec

from jobnet.broker.keys import Key
from jobnet.broker.transport.connection import Broker
from jobnet.model.pauses import Pauses


def read_pauses(broker: Broker) -> Pauses:
    return msgspec.json.decode(broker.call("GET", Key.PAUSES) or b"{}", type=Pauses)
