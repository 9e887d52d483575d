"""A run's attempts and the actions taken on it, in the order in which they happened."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from jobnet.client.snapshot import Snapshot
from jobnet.client.status import JobStatus
from jobnet.model.conditions import tells_of_an_attempt
from jobnet.model.records import Action, HistoryEntry, PastAttempt
from jobnet.model.times import instant


class AttemptEntry(JobStatus, tag="attempt", tag_field="kind", kw_only=True):
    """A job's status as of one attempt."""

    at: datetime | None
    """When the attempt started or, if it never did, when it was sent or refused."""
    pid: int | None


class ActionEntry(Struct, tag="action", tag_field="kind"):
    at: datetime | None
    by: str
    action: str
    paths: tuple[str, ...]
    note: str | None


def run_history(snapshot: Snapshot, stored: Iterable[HistoryEntry]) -> list[AttemptEntry | ActionEntry]:
    snapshot.read_all()
    run = snapshot.run
    entries: list[HistoryEntry] = [Action(run.submitted_at, run.by, "submit"), *stored]
    for node in snapshot.root.walk():
        record = snapshot.record(node)
        if node.kind == "job" and tells_of_an_attempt(record):
            entries.append(PastAttempt(node.path, record))
    return [_public(entry) for entry in sorted(entries, key=_time)]


def _time(entry: HistoryEntry) -> int:
    if isinstance(entry, Action):
        return entry.at
    return entry.record.started_at or entry.record.sent_at or entry.record.ended_at or 0


def _public(entry: HistoryEntry) -> AttemptEntry | ActionEntry:
    if isinstance(entry, Action):
        return ActionEntry(instant(entry.at), entry.by, entry.action, entry.paths, entry.note or None)
    own = entry.record
    return AttemptEntry.of(entry.path, own, own.reason, own.message, at=instant(_time(entry)), pid=own.pid)
