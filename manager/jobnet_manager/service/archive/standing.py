"""How the archive stands, as the leader's duties see it. They go by the broker alone, and never touch the database."""

from collections.abc import Sequence

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.archive import ArchiveReport, ArchiveStore
from jobnet.log import log
from jobnet.model.forecast import DAY_MS
from jobnet.model.records import RunRecord
from jobnet.model.times import format_duration
from jobnet.text import listed
from jobnet_manager.service.context import Context

NEEDS_ROOM = 0.8
"""The share of its memory from which the broker keeps runs no longer than it must."""
_LONGEST_SILENCE_MS = 60_000
_MEANWHILE = "Jobs go on, and nothing expires early."
_FOR_A_DAY = "This is shown for a day."


def unarchived(context: Context, records: Sequence[RunRecord]) -> set[str]:
    """The ids of those that the archive has yet to get. A run that has been purged has nothing left to give."""
    if not context.options.archive_url:
        return set()
    lacking = ArchiveStore(context.broker).unarchived([record.id for record in records])
    return {record.id for record in context.runs.records(list(lacking))}


def note_missed(commit: Commit, records: Sequence[RunRecord], now: int) -> None:
    """These runs leave the broker in this commit, and the archive lacks them."""
    for record in records:
        log.warning("%s (%s) is removed, though the archive never got it.", record.id, record.name)
    if records:
        commit.add("HSET", Key.ARCHIVE, "missed_at", now)


def live_reports(store: ArchiveStore, now: int) -> dict[str, ArchiveReport]:
    """One for each manager, the leader's first."""
    stored = store.reports()
    return {name: stored.get(name) or ArchiveReport(now) for name in store.managers(now)}


def is_writing(context: Context, now: int) -> bool:
    """Whether the leader's worker can be expected to archive a run soon."""
    report = next(iter(live_reports(ArchiveStore(context.broker), now).values()))
    return not (report.trouble or _is_silent(report, now))


def may_expire_early(context: Context, now: int) -> bool:
    """Only if every manager has lately found the one archive that has the runs."""
    if not context.options.archive_url:
        return False
    store = ArchiveStore(context.broker)
    reports, known = live_reports(store, now), store.position().id
    is_found = all(own.archive_id == known and not _is_silent(own, now) for own in reports.values())
    return bool(known) and is_found and not 0 <= now - store.gaps()[0] < DAY_MS


def troubles(reports: dict[str, ArchiveReport], leader_archives: bool, now: int) -> dict[str, str]:
    """The message of each problem with the managers' archives, by its subject."""
    (leader, own), *standbys = reports.items()
    found = {}
    if leader_archives and own.trouble:
        found["away"] = f"The archive cannot be written. {own.trouble} {_MEANWHILE}"
    elif leader_archives and _is_silent(own, now):
        found["away"] = (
            f"The archive has not answered for {format_duration(abs(now - own.at))}. "
            f"Check its database, and the manager's log. {_MEANWHILE}"
        )
    if leader_archives and not own.archive_id:
        return found
    if differing := [name for name, other in standbys if _differs(other, own.archive_id, now)]:
        causes = "".join(f" {cause}" for cause in {reports[name].trouble for name in differing} if cause)
        found["differ"] = (
            f"Managers' archives differ: {listed(differing)} does not reach the same as {leader}, which leads.{causes} "
            f"Give every manager the same PostgreSQL database as its `archive`, or all `none`. {_MEANWHILE}"
        )
    return found


def gaps(store: ArchiveStore, now: int) -> dict[str, str]:
    """The same for runs that have left the broker and are not in the archive."""
    (replaced_at, missed_at), found = store.gaps(), {}
    if 0 <= now - replaced_at < DAY_MS:
        found["replaced"] = (
            "The archive is new, or an older copy. It gets every run that the broker has, but may lack those that had "
            f"expired or been purged. If you have a fuller one, put that back. {_MEANWHILE} {_FOR_A_DAY}"
        )
    if 0 <= now - missed_at < DAY_MS:
        found["missed"] = (
            f"Runs were purged or expired that the archive never got. The manager's log names them. {_FOR_A_DAY}"
        )
    return found


def _is_silent(report: ArchiveReport, now: int) -> bool:
    return abs(now - report.at) > _LONGEST_SILENCE_MS


def _differs(standby: ArchiveReport, leaders_id: str, now: int) -> bool:
    """A manager with no archive never reports."""
    if standby.trouble or standby.archive_id not in ("", leaders_id):
        return True
    return bool(leaders_id) and _is_silent(standby, now)
