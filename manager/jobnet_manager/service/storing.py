"""From the engine's decisions to a commit's writes."""

from jobnet.broker.manager.commit import Commit
from jobnet.model.states import ENDED
from jobnet_manager.engine import Decisions


def store(decisions: Decisions, commit: Commit, keep_ms: int) -> None:
    # Ends and kills go on in a full broker, as only runs that have ended can expire and make room.
    commit.when_full = not decisions.sends
    for run, units in decisions.changed.items():
        had_ended = run.record.state in ENDED
        record = run.summary()
        commit.run(record, ((unit.index, unit.record) for unit in units))
        if had_ended or record.state in ENDED:
            commit.run_state(record, run.is_open)
    for run_id, entry in decisions.history:
        commit.history(run_id, entry)
    for attempt, tail in decisions.tails:
        commit.tail(attempt, tail)
    if decisions.refusals:
        commit.refusals(decisions.refusals)
    for marker in decisions.markers:
        commit.marker(*marker)
    for host, jobs in decisions.sends.items():
        commit.send(host, jobs, keep_ms)
    for host, unstarted in decisions.stops.items():
        commit.kill(host, unstarted)
