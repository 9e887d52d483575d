"""Giving up on the attempts of a host that has fallen silent, or been retired."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import islice

from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.heartbeats import Heartbeat, read_heartbeats
from jobnet.broker.stores.retiring import retiring_hosts
from jobnet.log import log
from jobnet.model.breaks import Breaks
from jobnet.model.messages import HEARTBEAT_MS, Ended
from jobnet.model.states import Reason, State
from jobnet.model.times import format_duration
from jobnet.text import counted
from jobnet_manager.engine import Unit
from jobnet_manager.service.context import Context

_MOST_ATTEMPTS = 1000


def overdue(jobs: Mapping[str, Unit], heartbeat: Heartbeat, cutoff: int) -> list[str]:
    """The attempts for which the host has been silent since before the cutoff."""
    if heartbeat.heard_at + HEARTBEAT_MS > cutoff or heartbeat.needs_upgrade:
        return []
    spares_unstarted = heartbeat.drained or heartbeat.trouble or heartbeat.undrained_at > cutoff
    attempts = (
        attempt
        for attempt, job in jobs.items()
        if (job.record.sent_at or 0) <= cutoff
        and (not spares_unstarted or (job.record.state is State.RUNNING and job.step.command))
    )
    return list(islice(attempts, _MOST_ATTEMPTS))


def _give_up(commit: Commit, breaks: Breaks, host: str, jobs: list[Unit], last_heard: bytes, detail: str) -> None:
    """After a break, a job may have run though its host's keys have it as unstarted. It is then `lost`."""
    by_doubt = defaultdict[bool, list[Ended]](list)
    for job in jobs:
        may_have_run = job.record.state is State.RUNNING or breaks.may_have_run_unseen(job.run.record, host)
        if_unstarted = Ended(job.attempt, "failed_to_start", Reason.HOST_UNREACHABLE, detail)
        by_doubt[may_have_run and bool(job.step.command)].append(if_unstarted)
    for in_doubt, ends in by_doubt.items():
        commit.give_up(host, ends, last_heard, detail, in_doubt)


def give_up_on_silent_hosts(context: Context, now: int) -> Commit:
    """The host's keys decide what becomes of each attempt, and the outcome arrives as its events do."""
    commit, room, timeout_ms = Commit(when_full=True), _MOST_ATTEMPTS, context.options.host_timeout_ms
    under_way, retiring = context.engine.under_way, retiring_hosts(context.broker)
    has_watched = now - context.lease.watching_since >= timeout_ms
    hosts = [host for host, jobs in under_way.items() if jobs and (has_watched or host in retiring)]
    for host, heartbeat in read_heartbeats(context.broker, hosts, now).items():
        if retiring.get(host) == heartbeat.heard:
            attempts, detail = list(islice(under_way[host], _MOST_ATTEMPTS)), "was retired"
        else:
            attempts = overdue(under_way[host], heartbeat, now - timeout_ms) if has_watched else []
            detail = f"was silent for {format_duration(timeout_ms)}"
        if room > 0 and attempts:
            log.warning("%s %s. Giving up on %s there.", host, detail, counted(len(attempts), "job"))
            jobs = [under_way[host][attempt] for attempt in attempts]
            _give_up(commit, context.breaks, host, jobs, heartbeat.heard, detail)
            room -= len(attempts)
    return commit
