"""Where every change and every refusal passes, and is recorded in the audit trail.

A change gets its entry before it is tried, with the outcome `unknown`, and is not tried unless the broker has
acknowledged that. So no crash leaves a change with no entry. Only a new run is different: the one script that stores it
also writes its entry, which costs a submission no round trip.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from msgspec.structs import replace

from jobnet.broker.stores.audit import AuditStore
from jobnet.client.operations.audit_entries import Asked, describe
from jobnet.client.operations.connection import Connection, until_acknowledged
from jobnet.client.operations.orders import ONLY_RECORDED
from jobnet.errors import BrokerAway, BrokerError, BrokerFull, Forbidden, InputError, JobnetError, NoManager
from jobnet.model.audit import NOBODY, Entry, under_way
from jobnet.text import without_suggestion

T = TypeVar("T")
_WITHHELD = "The reason is left out here, as it may quote a variable's value."


def recorded(connection: Connection, operation: str, arguments: Mapping[str, Any], perform: Callable[[], T]) -> T:
    """Carry out an operation that can change something, and that `connection.caller` may call."""
    asked, store = describe(connection, operation, arguments), AuditStore(connection.broker)
    if asked.is_dry_run:
        return perform()
    if not asked.starts_runs:
        until_acknowledged(lambda: store.add(replace(asked.entry, outcome="unknown")), "Nothing was changed.")
    before = under_way.set(asked.entry)
    try:
        result = perform()
    except JobnetError as error:
        if isinstance(error, BrokerFull) or not isinstance(error, BrokerAway):
            with suppress(BrokerError):
                (store.add_rationed if asked.starts_runs else store.add)(_failed(asked, error))
        raise
    finally:
        under_way.reset(before)
    if not asked.starts_runs:
        with suppress(BrokerError):  # The change is made, so this has not failed.
            entries = asked.when_done(result)
            store.add(*entries)
            for entry in entries:
                if entry.outcome == "unknown" and not asked.holds_values:  # The manager's answer may quote a value.
                    store.leave_for_a_manager(replace(entry, detail=entry.detail.removeprefix(ONLY_RECORDED).strip()))
    return result


def record_refusal(connection: Connection, operation: str, arguments: Mapping[str, Any], error: Forbidden) -> None:
    """For an operation that `connection.caller` may not call."""
    with suppress(BrokerError):
        AuditStore(connection.broker).add_rationed(_failed(describe(connection, operation, arguments), error))


class SignIns:
    """What the server records of those who come to it. A broker that is away keeps no request from its answer."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def note(self, action: str, address: str, detail: str = "", *, refused: bool = False) -> None:
        """Something that the connection's caller did from this address, such as `sign in`."""
        caller = self._connection.caller
        self._add(Entry(caller.name, action, address, detail, "refused" if refused else "done", caller.verified))

    def note_stranger(self, action: str, address: str, why_not: str) -> None:
        """A refusal of someone who has not shown who they are. Never pass on what they sent as proof."""
        self._add(Entry(NOBODY, action, address, why_not, "refused"))

    def _add(self, entry: Entry) -> None:
        with suppress(BrokerError):
            AuditStore(self._connection.broker).add_rationed(replace(entry, for_admins=True))


def _failed(asked: Asked, error: JobnetError) -> Entry:
    is_refusal = isinstance(error, InputError | Forbidden | NoManager | BrokerFull)
    may_quote = asked.holds_values and not isinstance(error, Forbidden | BrokerError)
    reason = _WITHHELD if may_quote else without_suggestion(str(error))  # It could name another project's jobnet.
    detail = f"{reason} {asked.entry.detail}".rstrip()
    return replace(asked.entry, outcome="refused" if is_refusal else "unknown", detail=detail)
