"""Which of a schedule's due ticks start a run, and why the others do not."""

from collections.abc import Iterator
from itertools import chain, pairwise, takewhile

from jobnet.model.schedule import Miss, Progress, Schedule
from jobnet.model.ticks import Tick, ticks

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


def find_miss(schedule: Schedule, tick: Tick, following: Tick | None, now: int) -> Miss | None:
    """None if this due tick starts a run."""
    if schedule.paused_by is not None or tick.at <= schedule.resumed_at:
        by = f" by {schedule.paused_by}" if schedule.paused_by else ""
        return Miss(tick.at, tick.date.isoformat(), "paused", f"The schedule was paused{by}.")
    policy, is_latest = schedule.rule.catch_up, following is None or following.at > now
    if policy == "all" or (is_latest and (policy == "latest" or now - tick.at <= GRACE_MS)):
        return None
    cause = "No manager could start it in time, and `catch_up` is"
    return Miss(tick.at, tick.date.isoformat(), "manager_away", f"{cause} {policy}.")


def overlapping(tick: Tick, live_run: str) -> Miss:
    return Miss(tick.at, tick.date.isoformat(), "overlap", f"Run {live_run} was still live, and `overlap` is skip.")
