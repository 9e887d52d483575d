"""A corrected plan on its way from a client to the manager. It is too large to travel inside its order."""

from jobnet.broker.keys import correction_key
from jobnet.broker.stores.runs import pack_plan, unpack_plan
from jobnet.broker.transport.connection import Broker
from jobnet.model.plan import Plan

_TTL_S = 3600


def upload_correction(broker: Broker, order: str, plan: Plan) -> int:
    """Safe to repeat. Returns the number of chunks."""
    chunks = pack_plan(plan)
    for number, chunk in enumerate(chunks):
        broker.run("upload", order, correction_key(order), number, chunk, _TTL_S)
    return len(chunks)


def read_correction(broker: Broker, order: str, count: int) -> Plan | None:
    """None if any chunk has expired, or was lost in a restore."""
    chunks = [broker.call("HGET", correction_key(order), number) for number in range(count)]
    return unpack_plan(chunks) if all(chunks) else None
