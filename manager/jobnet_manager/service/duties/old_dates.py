"""Forgetting old dates, a month of one name at a time. As for runs, the stopwatch measures their age."""

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.dates import forget_dates
from jobnet.broker.manager.stopwatch import Stopwatch
from jobnet.model.dates import REMEMBERED_DAYS
from jobnet_manager.service.context import Context

_REMEMBERED_MS = REMEMBERED_DAYS * 86_400_000


def forget_old_dates(context: Context, now: int) -> Commit:
    """A long `--keep` lengthens the memory, so that no kept run's date seems to have none."""
    commit = Commit(when_full=True)
    written_by = Stopwatch(context.broker).reading - max(_REMEMBERED_MS, context.options.keep_ms)
    if context.broker.call("ZCOUNT", Key.DATES_EXPIRING, "-inf", written_by):
        forget_dates(commit, written_by)
    return commit
