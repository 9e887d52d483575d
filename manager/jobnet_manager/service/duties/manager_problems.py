"""Storing the problems that only the leading manager can see, for `jobnet health`."""

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.preflight import require_durability
from jobnet.broker.transport.connection import as_dict
from jobnet.errors import BrokerUnfit
from jobnet_manager.service.context import Context

_OWN = b"manager:"


def store_problems(context: Context, now: int) -> Commit:
    problems = dict(context.problems)
    if context.clock.jump_ms:
        problems["clock_jump"] = context.clock.describe_jump()
    try:
        if not context.options.allow_volatile_broker:
            require_durability(context.broker)
    except BrokerUnfit as error:  # Changed since this manager started. To stop would be to tell nobody.
        problems["broker_settings"] = str(error)
    wanted = {_OWN + name.encode(): message.encode() for name, message in problems.items()}
    commit = Commit(when_full=True)
    stored = as_dict(context.broker.call("HGETALL", Key.MANAGER_PROBLEMS))
    commit.add_many(
        "HDEL", Key.MANAGER_PROBLEMS, [name for name in stored if name.startswith(_OWN) and name not in wanted]
    )
    commit.add_many("HSET", Key.MANAGER_PROBLEMS, [part for new in wanted.items() - stored.items() for part in new])
    return commit
