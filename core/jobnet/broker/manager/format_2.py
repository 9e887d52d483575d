"""The migration from format 1 to format 2."""

from collections.abc import Iterator

from jobnet.broker.keys import HostKey, Key, host_prefix
from jobnet.broker.manager.commit import Commit
from jobnet.broker.transport.connection import Broker


def migrate_to_format_2(broker: Broker) -> Iterator[Commit]:
    yield from _move_inboxes(broker)


def _move_inboxes(broker: Broker) -> Iterator[Commit]:
    """What an old agent has not admitted yet waits for the new one. COPY, unlike RENAME, passes over a missing key."""
    for host in map(bytes.decode, broker.call("SMEMBERS", Key.HOSTS)):
        commit, old = Commit(when_full=True), host_prefix(host) + "inbox"
        commit.add("COPY", old, HostKey.INBOX.of(host))
        commit.add("UNLINK", old)
        yield commit
