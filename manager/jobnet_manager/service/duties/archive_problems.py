"""Finding what is wrong with the archive, from what each manager's worker has reported."""

from msgspec.json import encode

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.archive import ArchiveStore
from jobnet_manager.service.archive.standing import gaps, live_reports, troubles
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.found_problems import replace_problems
from jobnet_manager.service.duties.pacing import every


@every(2000)
def check_archive(context: Context, now: int) -> Commit:
    store, archives = ArchiveStore(context.broker), context.options.archive_url is not None
    stored, reports = store.reports(), live_reports(store, now)
    problems = troubles(reports, archives, now) | (gaps(store, now) if archives else {})
    commit = replace_problems(context.broker, "archive", problems)
    commit.add_many("HDEL", Key.ARCHIVE_REPORTS, list(stored.keys() - reports.keys()))
    for name in reports.keys() - stored.keys() if archives else ():
        commit.add("HSETNX", Key.ARCHIVE_REPORTS, name, encode(reports[name]))  # Its silence counts from now.
    return commit
