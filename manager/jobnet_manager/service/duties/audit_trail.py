"""The manager's part in the audit trail: keeping it short, and telling what no caller was there to tell."""

from msgspec.structs import replace

from jobnet.broker.keys import Key, unanswered_key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.audit import KEPT, AuditStore, encode_entry, longest, rationed_stream
from jobnet.broker.transport.connection import entry_time
from jobnet.model.audit import Entry, Outcome
from jobnet.model.messages import Answer, Order
from jobnet.model.times import format_duration
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.pacing import every

_MOST_AT_ONCE = 5000


@every(5000)
def trim_audit_trail(context: Context, now: int) -> Commit:
    """While an archive is on, nothing goes that it lacks."""
    commit, store = Commit(when_full=True), AuditStore(context.broker)
    for stream in KEPT:
        if surplus := store.surplus(stream, bool(context.options.archive_url), _MOST_AT_ONCE):
            commit.add("XTRIM", stream, "MINID", surplus[-1])
            commit.handled(stream, surplus[-1:])
            commit.add("HSET", Key.AUDIT_TRIMMED, stream, entry_time(surplus[-1]))
    return commit


@every(600_000)
def tell_of_entries_left_out(context: Context, now: int) -> Commit:
    commit = Commit(when_full=True)
    for by, count in AuditStore(context.broker).left_out().items():
        if context.broker.call("XLEN", stream := rationed_stream(by)) < longest(stream):
            detail = f"{count:,} more refusals or sign-ins were too many to list."
            entry = Entry(by, "left out", "", detail, "refused", for_admins=True, at=now)
            commit.add("XADD", stream, "*", "entry", encode_entry(entry))
            commit.add("HINCRBY", Key.AUDIT_LEFT_OUT, by, -count)  # More may have come since it was read.
    return commit


def complete_entry(context: Context, order: Order, answer: Answer, given_at: int, commit: Commit) -> None:
    """Give its outcome to the entry of an order that found no manager up."""
    if entry := AuditStore(context.broker).unanswered(order.id):
        now = context.clock.now()
        outcome: Outcome = "done" if answer.accepted else "refused"
        delay = f"Ordered {format_duration(max(0, now - given_at))} earlier, with no manager up."
        entry = replace(entry, outcome=outcome, detail=f"{answer.message} {delay} {entry.detail}".rstrip(), at=now)
        commit.add("XADD", Key.AUDIT_CHANGES, "*", "entry", encode_entry(entry))
        commit.add("DEL", unanswered_key(order.id))
