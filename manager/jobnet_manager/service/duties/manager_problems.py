"""Storing the problems that only the leading manager can see, for `jobnet health`."""

from jobnet.broker.manager.commit import Commit
from jobnet.broker.preflight import require_durability
from jobnet.errors import BrokerUnfit
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.found_problems import replace_problems

OWN_KIND = "manager"


def store_problems(context: Context, now: int) -> Commit:
    problems = dict(context.problems)
    if context.clock.jump_ms:
        problems["clock_jump"] = context.clock.describe_jump()
    try:
        if not context.options.allow_volatile_broker:
            require_durability(context.broker)
    except BrokerUnfit as error:  # Changed since this manager started. To stop would be to tell nobody.
        problems["broker_settings"] = str(error)
    return replace_problems(context.broker, OWN_KIND, problems)
