"""Giving up on the attempts of a host that has fallen silent."""

import logging
from collections.abc import Mapping
from itertools import islice

from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import Heartbeat
from jobnet.model.messages import HEARTBEAT_MS
from jobnet.model.states import State
from jobnet.model.times import format_duration
from jobnet.text import counted
from jobnet_manager.engine import Engine, Unit
from jobnet_manager.service.options import Options

log = logging.getLogger("jobnet")
_MOST_ATTEMPTS = 1000


def overdue(jobs: Mapping[str, Unit], heartbeat: Heartbeat, cutoff: int) -> list[str]:
    """The attempts for which the host has been silent since before the cutoff."""
    if heartbeat.heard_at + HEARTBEAT_MS > cutoff:
        return []
    spares_unstarted = heartbeat.drained or heartbeat.undrained_at > cutoff
    attempts = (
        attempt
        for attempt, job in jobs.items()
        if (job.record.sent_at or 0) <= cutoff
        and (not spares_unstarted or (job.record.state is State.RUNNING and job.step.command))
    )
    return list(islice(attempts, _MOST_ATTEMPTS))


def give_up_on_silent_hosts(engine: Engine, heartbeats: Mapping[str, Heartbeat], options: Options, now: int) -> Commit:
    """The host's keys decide what becomes of each attempt, and the outcome arrives as its events do."""
    commit, room = Commit(when_full=True), _MOST_ATTEMPTS
    detail = f"was silent for {format_duration(options.host_timeout_ms)}"
    for host, heartbeat in heartbeats.items():
        if room > 0 and (attempts := overdue(engine.under_way[host], heartbeat, now - options.host_timeout_ms)):
            log.warning("%s %s. Giving up on %s there.", host, detail, counted(len(attempts), "job"))
            commit.give_up(host, attempts, heartbeat.heard, detail)
            room -= len(attempts)
    return commit
