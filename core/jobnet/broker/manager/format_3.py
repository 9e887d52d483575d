"""The migration from format 2 to format 3."""

from collections.abc import Iterator

from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.inboxes import move_inboxes
from jobnet.broker.transport.connection import Broker


def migrate_to_format_3(broker: Broker) -> Iterator[Commit]:
    yield from move_inboxes(broker, "inbox:2", "inbox:3")
