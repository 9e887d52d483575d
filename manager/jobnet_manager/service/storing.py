"""From the engine's decisions to a commit's writes."""

from jobnet.broker.manager import dates
from jobnet.broker.manager import runs as writes
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.tails import store_tails
from jobnet.model.states import ENDED
from jobnet_manager.engine import Decisions


def store(decisions: Decisions, commit: Commit, keep_ms: int) -> None:
    # A live run goes on in a full broker, as only runs that have ended can be packed or expire, and so make room.
    commit.when_full = True
    dates.expect_verdicts(commit, decisions.verdicts_used)
    for change in decisions.changed:
        writes.store_changes(commit, change.record, change.units)
        if change.had_ended or change.record.state in ENDED:
            writes.store_end_state(commit, change.record, change.is_open, restarts_keep=bool(change.units))
    for piece in decisions.pieces:
        writes.store_piece(commit, *piece)
    for run_id, entry in decisions.history:
        writes.add_to_history(commit, run_id, entry)
    store_tails(commit, decisions.tails)
    if decisions.refusals:
        commit.refusals(decisions.refusals)
    for marker in decisions.markers:
        commit.marker(*marker)
    for host, attempts in decisions.sends.items():
        commit.send(host, attempts, keep_ms)
    for host, priorities in decisions.reorders.items():
        commit.reorder(host, priorities)
    for host, stops in decisions.stops.items():
        commit.stop(host, stops)
