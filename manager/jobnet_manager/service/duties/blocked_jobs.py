"""The `blocked` notice for jobs that have waited an hour for a host or a group that is drained or in trouble."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec.json import encode

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.health import HealthStore
from jobnet.broker.stores.notices import NoticeStore
from jobnet.model.forecast import HOUR_MS
from jobnet.model.states import State
from jobnet.text import counted
from jobnet_manager.engine import Run, Unit
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.pacing import every
from jobnet_manager.service.notices import wording


@every(30_000)
def tell_of_blocked_jobs(context: Context, now: int) -> Commit:
    """When one job has waited an hour, the notice tells of all on its host that have had none.

    So a host has at most one an hour, however jobs come to it.
    """
    commit, under_way = Commit(when_full=True), context.engine.under_way
    stored = NoticeStore(context.broker).blocking_hosts()
    hosts = HealthStore(context.broker).hosts([host for host, jobs in under_way.items() if jobs], now)
    blocking = {name: list(under_way[name].values()) for name, host in hosts.items() if host.drained or host.trouble}
    blocking |= context.engine.host_groups.blocked()
    commit.add_many("HDEL", Key.BLOCKING_HOSTS, list(stored.keys() - blocking))
    blocked = Counter[tuple[str, Run]]()
    for host in sorted(blocking):
        since, told_at = stored.get(host, (now, 0))
        untold = _unstarted(blocking[host], ready_after=told_at)
        if any(now - max(since, _ready_at(job)) >= HOUR_MS for job in untold):
            blocked.update((host, job.run) for job in untold)
            told_at = now
        if stored.get(host) != (since, told_at):
            commit.add("HSET", Key.BLOCKING_HOSTS, host, encode((since, told_at)))
    _tell(context, blocked, commit, now)
    return commit


def _unstarted(jobs: Iterable[Unit], ready_after: int) -> list[Unit]:
    return [job for job in jobs if job.record.state is not State.RUNNING and _ready_at(job) > ready_after]


def _ready_at(job: Unit) -> int:
    return job.record.sent_at or job.record.awaits_member_since or 0


def _tell(context: Context, blocked: Counter[tuple[str, Run]], commit: Commit, now: int) -> None:
    """Each channel gets one notice, of the runs that it hears of."""
    by_channel = defaultdict[str, list[tuple[str, Run]]](list)
    for host, run in blocked:
        for channel in context.notifier.audience("blocked", run.plan.notify):
            by_channel[channel].append((host, run))
    for channel, pairs in by_channel.items():
        lines = [
            f"{counted(blocked[host, run], 'job')} of {run.record.id} ({run.record.name}) on {host}"
            for host, run in pairs
        ]
        hosts, jobs = sorted({host for host, _ in pairs}), sum(blocked[pair] for pair in pairs)
        context.notifier.post(wording.blocked_jobs(hosts, lines, jobs), [channel], commit, now)
