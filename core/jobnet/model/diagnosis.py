"""The one rule for what needs a person. `jobnet health`, the `health` notice and the metrics all follow it."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from jobnet.model.access import WITHHELD, Caller
from jobnet.model.forecast import DAY_MS, Sample, forecast
from jobnet.model.health import BrokerMemory, Failover, Health, Problem, Replica
from jobnet.model.notices import ChannelFailure, Topic
from jobnet.model.pauses import Pauses
from jobnet.model.records import RunRecord
from jobnet.model.stamps import pause_stamp
from jobnet.model.times import format_duration
from jobnet.text import counted, printable, quoted

ALSO_TOLD_BY: dict[str, Topic] = {"host_offline": "host_offline", "ticks_held": "blocked", "ticks_missed": "missed"}
"""The kinds of problem that have a notice of another topic."""
RELEASE_A_LOST_JOB = "Bring its host back or retire it, or `jobnet mark` or rerun the job."
PAUSED_BY_A_RESTORE = "paused:restore"
_NEARLY_FULL = 0.8
_FEW_DAYS = 14
_LONGEST_LAG_S = 30
_LONGEST_DELIVERY_MS = 600_000
_MAKE_ROOM = "Raise its `maxmemory`, shorten the manager's --keep, or run `jobnet purge --older-than 7d`."


class HostFacts(NamedTuple):
    online: bool
    silent_ms: int | None
    """None until it has been silent for longer than an agent takes to restart."""
    drained: bool
    trouble: str | None
    warning: str | None


class Hold(NamedTuple):
    """An ended run that still counts as live for `overlap`, because one of its lost jobs may be running."""

    run: RunRecord
    queued: list[RunRecord]
    """The runs that wait behind it."""
    skips_ticks: bool


class ServerFacts(NamedTuple):
    """What Redis says of itself."""

    replicas: list[Replica] | None = None
    is_replica: bool = False
    disk_fails: bool = False
    failover: Failover | None = None
    failover_problems: Sequence[Problem] = ()


@dataclass
class Facts:
    now: int
    manager: str | None
    standbys: list[str]
    used_bytes: int
    limit_bytes: int
    samples: list[Sample]
    history_ms: int
    server: ServerFacts
    hosts: dict[str, HostFacts]
    pauses: Pauses
    set_aside: list[RunRecord]
    holds: list[Hold]
    channels: list[str]
    failing_channels: dict[str, ChannelFailure]
    oldest_notice_at: int | None
    manager_problems: dict[str, str]

    def as_seen_by(self, caller: Caller, schedules: Collection[str]) -> "Facts":
        """For a limited caller with these schedules: what concerns its projects, or stops all projects alike."""
        own = {f"schedule:{name}" for name in schedules}
        return replace(
            self,
            hosts={
                name: host._replace(trouble=host.trouble and WITHHELD, warning=None)
                for name, host in self.hosts.items()
            },
            pauses=self.pauses.as_seen_by(caller),
            set_aside=[run for run in self.set_aside if caller.sees(run.project)],
            holds=[hold for hold in self.holds if caller.sees(hold.run.project)],
            failing_channels={},
            oldest_notice_at=None,
            manager_problems={id: message for id, message in self.manager_problems.items() if id in own},
        )


def diagnose(facts: Facts) -> Health:
    days, outlook = forecast(facts.samples, facts.limit_bytes, facts.history_ms, facts.now)
    memory = BrokerMemory(facts.used_bytes or None, facts.limit_bytes or None, days, outlook)
    found = [*_manager(facts), *_memory(memory), *_server(facts), *_runs(facts), *_notices(facts), *_hosts(facts)]
    problems = [Problem(problem.id, printable(problem.message), problem.run) for problem in found]
    online = sum(host.online for host in facts.hosts.values())
    return Health(
        ok=not problems,
        problems=problems,
        manager=facts.manager,
        standbys=facts.standbys,
        memory=memory,
        replicas=facts.server.replicas,
        failover=facts.server.failover,
        hosts=len(facts.hosts),
        hosts_online=online,
        paused=facts.pauses.since is not None,
        stamp=pause_stamp(facts.pauses),
    )


def _manager(facts: Facts) -> Iterator[Problem]:
    if not facts.manager:
        message = "No manager leads, so no job is sent, no schedule fires and no notice goes out."
        yield Problem("no_manager", f"{message} Start one with `jobnet manager`.")
    if restore := facts.pauses.restore:
        yield Problem(PAUSED_BY_A_RESTORE, restore.in_words())
    elif (since := facts.pauses.since) is not None:
        message = f"{facts.pauses.by or 'Someone'} paused the cluster {format_duration(max(0, facts.now - since))} ago"
        yield Problem("paused", f"{message}, so no job starts and no schedule fires. `jobnet resume` ends that.")
    yield from (Problem(*problem) for problem in sorted(facts.manager_problems.items()))


def _memory(memory: BrokerMemory) -> Iterator[Problem]:
    if not memory.used_bytes or not memory.limit_bytes:
        return
    share = memory.used_bytes / memory.limit_bytes
    size = f"{share:.0%} of its {memory.limit_bytes / 2**20:,.0f} MiB"
    if share >= 1:
        yield Problem("broker_full", f"The broker is full, at {size}, and refuses new runs. {_MAKE_ROOM}")
    elif share >= _NEARLY_FULL:
        yield Problem("broker_nearly_full", f"The broker uses {size}, and refuses new runs once full. {_MAKE_ROOM}")
    elif memory.days_until_full is not None and memory.days_until_full <= _FEW_DAYS:
        yield Problem("broker_filling", f"The broker uses {size}. {memory.outlook} {_MAKE_ROOM}")


def _server(facts: Facts) -> Iterator[Problem]:
    if facts.server.disk_fails:
        message = "The broker could not write to its disk, and may refuse writes until it can."
        yield Problem("broker_disk", f"{message} Make room there. Its log has the cause.")
    if facts.server.is_replica:
        message = "The broker is a replica, which takes no writes."
        yield Problem("broker_is_replica", f"{message} Use the primary's address, or promote this one.")
    yield from facts.server.failover_problems
    if facts.server.replicas is None:
        return
    online = [replica for replica in facts.server.replicas if replica.online]
    had = max((sample.replicas for sample in facts.samples if facts.now - sample.at < DAY_MS), default=0)
    if len(online) < had and not facts.server.failover:  # Sentinels know which nodes there should be.
        message = f"The broker has {counted(len(online), 'replica')} online, and had {had} within the last day."
        yield Problem("replica_missing", f"{message} Start the missing one. If it was removed, this ends in a day.")
    for replica in online:
        if replica.lag_seconds > _LONGEST_LAG_S:
            message = f"The replica at {replica.address} has not answered for {replica.lag_seconds} s."
            yield Problem(f"replica_lags:{replica.address}", f"{message} Check its machine and its log.")


def _runs(facts: Facts) -> Iterator[Problem]:
    for run in facts.set_aside:
        message = f"Run {run.id} ({run.name}) is set aside, as the manager cannot handle it: {run.set_aside}"
        yield Problem(f"run_set_aside:{run.id}", f"{message.rstrip('.')}. End it with `jobnet kill {run.id}`.", run.id)
    for run, queued, skips_ticks in facts.holds:
        cause = f"A lost job of run {run.id} ({run.name}) may still be running"
        fix = f"{RELEASE_A_LOST_JOB} `jobnet why {run.id}` names it."
        if queued:
            kind = "ticks_held" if any(other.by == "schedule" and not other.file for other in queued) else "runs_held"
            yield Problem(f"{kind}:{run.id}", f"{cause}, which holds up {counted(len(queued), 'run')}. {fix}", run.id)
        elif skips_ticks:
            yield Problem(f"ticks_missed:{run.id}", f"{cause}, so its schedule skips its ticks. {fix}", run.id)


def _notices(facts: Facts) -> Iterator[Problem]:
    is_explained = not facts.manager
    for name, failure in sorted(facts.failing_channels.items()):
        if failure.why and name in facts.channels:
            is_explained = True
            fix = f"Mend the service or its URL, and then run `jobnet notify test {shlex.quote(name)}`."
            yield Problem(f"channel:{name}", f"Notices to {quoted(name)} are not delivered: {failure.why}. {fix}")
        elif not failure.why and name not in facts.channels and facts.now - failure.at < DAY_MS:
            message = f"Within the last day a notice for {quoted(name)} was dropped: the manager has no such channel."
            yield Problem(f"channel:{name}", f"{message} Add it to the manager's `channels`, or mend the `notify`.")
    waited_ms = facts.now - (facts.oldest_notice_at or facts.now)
    if waited_ms > _LONGEST_DELIVERY_MS and not is_explained:
        fix = "The manager's log says why." if facts.channels else "Start the manager with its `channels` again."
        yield Problem("notices_wait", f"A notice has waited {format_duration(waited_ms)} to be delivered. {fix}")


def _hosts(facts: Facts) -> Iterator[Problem]:
    """A drained host that is offline was taken out on purpose, and what it last said of itself is past."""
    for name, host in facts.hosts.items():
        if host.silent_ms is not None and host.drained:
            continue
        if host.trouble:
            yield Problem(f"host_trouble:{name}", f"{name} can start no job: {host.trouble}")
        if host.warning:
            yield Problem(f"host_warning:{name}", f"{name}: {host.warning}")
        if host.silent_ms is not None:
            fix = f"Start its agent, or run `jobnet drain {name}`. If it is gone for good, run `jobnet retire {name}`."
            yield Problem(
                f"host_offline:{name}", f"{name} has been silent for {format_duration(host.silent_ms)}. {fix}"
            )
