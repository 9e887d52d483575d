"""The manager's half of comparing books with the hosts.

An attempt leaves its host's keys in the same step that puts its end in the outbox. So if the engine holds one as
under way, the keys lack it and the outbox is empty, then its end has gone missing. The host's journal still has it.
"""

from collections.abc import Collection
from itertools import count, islice

from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.hosts import ask_about, find_missing
from jobnet.log import log
from jobnet.text import listed
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.pacing import every

_PAGE = 1000
_ROUNDS = count()


@every(5000)
def ask_for_missed_events(context: Context, now: int) -> Commit:
    commit, round_number = Commit(when_full=True), next(_ROUNDS)
    due = {host: _to_look_up(jobs, round_number) for host, jobs in context.engine.under_way.items() if jobs}
    for host, attempts in find_missing(context.broker, due).items():
        log.warning("%s has not said how %s ended. Asking its agent.", host, listed(attempts))
        ask_about(commit, host, attempts)
    return commit


def _to_look_up(attempts: Collection[str], round_number: int) -> list[str]:
    """The oldest page, which is the likeliest to have ended, and each of the later pages in its turn."""
    later_pages = max(1, (len(attempts) - 1) // _PAGE)
    start = (1 + round_number % later_pages) * _PAGE
    return [*islice(attempts, _PAGE), *islice(attempts, start, start + _PAGE)]
