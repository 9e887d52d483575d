"""The step of a migration that keeps new jobs from older agents: each format has its own key for a host's inbox."""

from collections.abc import Iterator

from jobnet.broker.keys import Key, host_prefix
from jobnet.broker.manager.commit import Commit
from jobnet.broker.transport.connection import Broker


def move_inboxes(broker: Broker, old: str, new: str) -> Iterator[Commit]:
    """What an old agent has not admitted yet waits for the new one. COPY, unlike RENAME, passes over a missing key."""
    for host in map(bytes.decode, broker.call("SMEMBERS", Key.HOSTS)):
        commit, prefix = Commit(when_full=True), host_prefix(host)
        commit.add("COPY", prefix + old, prefix + new)
        commit.add("UNLINK", prefix + old)
        yield commit
