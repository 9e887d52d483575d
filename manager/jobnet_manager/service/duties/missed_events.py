"""The manager's half of comparing books with the hosts.

An attempt leaves its host's keys in the same step that puts its end in the outbox. So if the engine holds one as
under way, the keys lack it and the outbox is empty, then its end has gone missing. The host's journal still has it.
"""

from itertools import islice
from zlib import crc32

from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.hosts import ask_about, find_missing
from jobnet.log import log
from jobnet.text import listed
from jobnet_manager.service.context import Context

_EVERY_S = 5
_MOST_ATTEMPTS = 1000


def ask_for_missed_events(context: Context, now: int) -> Commit:
    """Each host has its own second, in which its oldest attempts are looked up."""
    commit, second = Commit(when_full=True), now // 1000
    due = {
        host: list(islice(jobs, _MOST_ATTEMPTS))
        for host, jobs in context.engine.under_way.items()
        if jobs and (crc32(host.encode()) + second) % _EVERY_S == 0
    }
    for host, attempts in find_missing(context.broker, due).items():
        log.warning("%s has not said how %s ended. Asking its agent.", host, listed(attempts))
        ask_about(commit, host, attempts)
    return commit
