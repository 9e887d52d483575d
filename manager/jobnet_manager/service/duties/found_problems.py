"""For duties that find problems which only the leading manager can see."""

from collections.abc import Mapping

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.health import HealthStore
from jobnet.broker.transport.connection import Broker


def replace_problems(broker: Broker, kind: str, messages: Mapping[str, str]) -> Commit:
    """The writes that leave just these problems of this kind. `messages` is by what each is about."""
    found = {f"{kind}:{subject}": message for subject, message in messages.items()}
    commit, stored = Commit(when_full=True), HealthStore(broker).manager_problems()
    commit.add_many("HDEL", Key.MANAGER_PROBLEMS, [old for old in stored.keys() - found if old.startswith(f"{kind}:")])
    commit.add_many("HSET", Key.MANAGER_PROBLEMS, [part for new in found.items() - stored.items() for part in new])
    return commit
