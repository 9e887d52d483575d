"""Which of a schedule's due ticks start a run, and why the others do not."""

from collections.abc import Iterator
from itertools import chain, pairwise, takewhile

from jobnet.model.pauses import Pauses
from jobnet.model.schedule import Miss, MissReason, Progress, Schedule
from jobnet.model.ticks import Tick, fires_once_a_day, ticks
from jobnet_manager.service.clock import JUMP_MS

GRACE_MS = 30_000
"""A tick is on time for this long, so that a failover costs none even under `catch_up: none`."""


def owed(schedule: Schedule, progress: Progress) -> Iterator[tuple[Tick, Tick | None]]:
    """The ticks that are not settled, due or not, each with the one after it. A rule holds until it is replaced."""
    earlier = ticks(progress.rule, progress.through) if progress.through < schedule.rule_since else ()
    found = chain(
        takewhile(lambda tick: tick.at <= schedule.rule_since, earlier),
        ticks(schedule.rule, max(progress.through, schedule.rule_since)),
    )
    return ((tick, following) for tick, following in pairwise(chain(found, [None])) if tick)


def find_miss(schedule: Schedule, tick: Tick, following: Tick | None, now: int, pauses: Pauses) -> Miss | None:
    """None if this due tick starts a run. A pause of the cluster costs a once-a-day rule none of its dates."""
    if schedule.paused_by is not None or tick.at <= schedule.resumed_at:
        by = f" by {schedule.paused_by}" if schedule.paused_by else ""
        return Miss(tick.at, tick.date.isoformat(), "paused", f"The schedule was paused{by}.")
    policy, is_latest, in_pause = (
        schedule.rule.catch_up,
        following is None or following.at > now,
        pauses.covered(tick.at),
    )
    if policy == "all" or (policy == "latest" and in_pause and fires_once_a_day(schedule.rule)):
        return None
    if is_latest and (policy == "latest" or (now - tick.at <= GRACE_MS and not in_pause)):
        return None
    reason: MissReason = "cluster_paused" if in_pause else "manager_away"
    cause = "The cluster was paused" if in_pause else "No manager could start it in time"
    return Miss(tick.at, tick.date.isoformat(), reason, f"{cause}, and `catch_up` is {policy}.")


def undo_the_future(schedule: Schedule, progress: Progress, now: int, kept_since: int) -> None:
    """Correct the times that were stored while the broker's clock was ahead, which would stop the schedule.

    Its ticks then come round again, and each that already has a run starts nothing. So it goes back no further than
    `kept_since`, before which runs may have expired.
    """
    if progress.through > now + JUMP_MS:
        progress.through = min(progress.through, max(now, kept_since))
    if schedule.rule_since > now + JUMP_MS:
        schedule.rule_since = progress.through
    if schedule.resumed_at > now + JUMP_MS:
        schedule.resumed_at = 0


def overlapping(tick: Tick, live_run: str) -> Miss:
    return Miss(tick.at, tick.date.isoformat(), "overlap", f"Run {live_run} was still live, and `overlap` is skip.")
