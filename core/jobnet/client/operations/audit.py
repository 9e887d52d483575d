"""The operation that reads the audit trail."""

from datetime import datetime
from itertools import islice

from msgspec import Struct

from jobnet.broker.stores.audit import AuditStore
from jobnet.client.arguments import count
from jobnet.client.operations.connection import Connection
from jobnet.model.access import Role
from jobnet.model.audit import NOBODY, Entry, Outcome
from jobnet.model.times import instant

_UNVERIFIED = " (unverified)"
_OUTCOME_WORDS = {"done": "", "refused": "Refused. ", "unknown": "Outcome unknown. "}


class AuditEntry(Struct):
    """One change or refusal. `--json` prints it as it is, so scripts depend on every name."""

    at: datetime | None
    by: str
    """It ends in " (unverified)" if the caller chose it, and is "-" for one who did not say."""
    action: str
    target: str
    detail: str
    outcome: Outcome
    verified: bool
    project: str | None
    name: str | None
    date: str | None
    run: str | None
    """These say which jobnet, business date and run it is about."""
    id: str


class Trail(Struct):
    entries: list[AuditEntry]
    """Newest first."""
    whole_since: datetime | None
    """Set if the broker has dropped entries that might have been listed. All of those are older than this."""


class AuditOperations:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._caller = connection, connection.caller

    def find(self, within_ms: int | None = None, by: str | None = None, most: int | None = None) -> Trail:
        """The entries that the caller may see. Those on tokens, logins and sign-ins are for admins."""
        count(most, "`limit`")
        store = AuditStore(self._connection.broker)
        since = 0 if within_ms is None else self._connection.broker.time() - within_ms
        name = None if by is None else by.removesuffix(_UNVERIFIED)
        found = (entry for entry in store.newest_first(since) if name in (None, entry.by) and self._may_see(entry))
        entries = list(islice(found, most))
        reach = entries[-1].at if entries and len(entries) == most else since
        whole_since = store.whole_since()
        return Trail([*map(_public, entries)], instant(whole_since) if whole_since > reach else None)

    def _may_see(self, entry: Entry) -> bool:
        return self._caller.sees(entry.project) and (self._caller.role is Role.ADMIN or not entry.for_admins)


def _public(entry: Entry) -> AuditEntry:
    return AuditEntry(
        instant(entry.at),
        entry.by if entry.verified or entry.by == NOBODY else entry.by + _UNVERIFIED,
        entry.action,
        entry.target,
        (_OUTCOME_WORDS[entry.outcome] + entry.detail).rstrip(),
        entry.outcome,
        entry.verified,
        entry.project or None,
        entry.name or None,
        entry.date or None,
        entry.run or None,
        entry.id,
    )
