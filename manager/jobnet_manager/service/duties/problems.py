"""The `health` notice: one for the problems that `jobnet health` has gained."""

from collections import defaultdict
from collections.abc import Sequence

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.health import HealthStore
from jobnet.broker.stores.heartbeats import ONLINE_MS
from jobnet.broker.stores.notices import NoticeStore
from jobnet.errors import BrokerAway
from jobnet.log import log
from jobnet.model.diagnosis import ALSO_TOLD_BY, PAUSED_BY_A_RESTORE, diagnose
from jobnet.model.health import Problem
from jobnet.model.plan import Subscription
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.pacing import every
from jobnet_manager.service.notices import wording

_FORGET_MS = 600_000
"""A problem that comes back within this time is the same one, and is not told again."""
_HOSTS_SPEAK_MS = 2000
"""The notice of a restore waits at least so long for what the hosts know."""
_LESSER = {"broker_full": ("broker_nearly_full", "broker_filling"), "broker_nearly_full": ("broker_filling",)}
"""The problems that another replaces. It is no news when the broker gets better and has one of them again."""


@every(5000)
def tell_of_problems(context: Context, now: int) -> Commit:
    commit, told = Commit(when_full=True), NoticeStore(context.broker).problems_told()
    problems = diagnose(HealthStore(context.broker).facts()).problems
    if now - context.lease.watching_since < ONLINE_MS:  # After a broker's outage, every host looks silent at first.
        problems = [problem for problem in problems if problem.kind != "host_offline" or problem.id in told]
    restore = context.breaks.restore
    if context.is_settling or (restore and 0 <= now - restore.noticed_at < _HOSTS_SPEAK_MS):
        problems = [problem for problem in problems if problem.id != PAUSED_BY_A_RESTORE or problem.id in told]
    present = {name for problem in problems for name in (problem.id, *_LESSER.get(problem.id, ()))}
    changes = {name: 0 for name in present if told.get(name) != 0}
    changes |= {name: now for name, gone_at in told.items() if not gone_at and name not in present}
    commit.add_many("HSET", Key.PROBLEMS_TOLD, [part for change in changes.items() for part in change])
    past = [name for name, at in told.items() if at and abs(now - at) >= _FORGET_MS and name not in present]
    commit.add_many("HDEL", Key.PROBLEMS_TOLD, past)
    by_channel = defaultdict[str, list[Problem]](list)
    for problem in problems:
        if problem.id not in told:
            log.warning("%s", problem.message)
            for channel in _audience(context, problem):
                by_channel[channel].append(problem)
    for channel, gained in by_channel.items():
        context.notifier.post(wording.problems(gained), [channel], commit, now)
    return commit


def _audience(context: Context, problem: Problem) -> set[str]:
    """It leaves out the channels that another topic has told, and one that is itself the problem."""
    own = _subscriptions(context, problem.run) if problem.run else ()
    channels = set(context.notifier.audience("health", own))
    if problem.kind == "run_set_aside":  # For the run's own people, this is how it fails.
        channels.update(context.notifier.audience("failed", own))
    if topic := ALSO_TOLD_BY.get(problem.kind):
        channels -= set(context.notifier.audience(topic, own))
    return {channel for channel in channels if problem.id != f"channel:{channel}"}


def _subscriptions(context: Context, run: str) -> Sequence[Subscription]:
    try:
        return context.runs.plan(run).notify
    except BrokerAway:
        raise
    except Exception:  # A plan that cannot be read may be the very reason why the run is set aside.
        return ()
