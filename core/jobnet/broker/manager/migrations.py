"""Bringing the broker's keys from an older format to the present one. The first new manager to lead does it."""

from collections.abc import Callable, Iterator, Mapping

from jobnet.broker.keys import FORMAT_VERSION, Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.format_2 import migrate_to_format_2
from jobnet.broker.manager.format_3 import migrate_to_format_3
from jobnet.broker.manager.leader import Leader
from jobnet.broker.preflight import MIGRATING, stored_format
from jobnet.broker.transport.connection import Broker
from jobnet.log import log

Migration = Callable[[Broker], Iterator[Commit]]
"""Yields short commits. After a crash it starts again from the top, so it must pass over what it has done."""

MIGRATIONS: dict[int, Migration] = {2: migrate_to_format_2, 3: migrate_to_format_3}
"""By the format that each one leads to."""


def migrate(
    broker: Broker, leader: Leader, migrations: Mapping[int, Migration] = MIGRATIONS, target: int = FORMAT_VERSION
) -> None:
    """The format key changes first, so from then on no older manager leads, and no client reads half of each."""
    for version in range(stored_format(broker, target) + 1, target + 1):
        log.info("Migrating the broker to format %d.", version)
        leader.commit(_stamp(f"{version - 1}{MIGRATING}{version}"))
        for commit in migrations[version](broker):
            leader.commit(commit)
            leader.renew()
        leader.commit(_stamp(str(version)))


def _stamp(version: str) -> Commit:
    commit = Commit(when_full=True)
    commit.add("SET", Key.FORMAT, version)
    return commit
