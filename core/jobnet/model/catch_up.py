"""Which of a schedule's due ticks start a run, and why the others do not."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, takewhile
from math import inf
from typing import NamedTuple

from jobnet.model.dates import DateRecord
from jobnet.model.pauses import Pauses
from jobnet.model.schedule import Miss, MissReason, Progress, Rule, Schedule
from jobnet.model.ticks import Tick, clock_instant, fires_once_a_day, require_known, tick_on, ticks

GRACE_MS = 30_000
"""A tick is on time for this long, so that a failover costs none even under `catch_up: none`."""
_LONGEST_MOVE_MS = 32 * 86_400_000
"""How far before its date `on_closed_day: before` is taken to move a tick, in the search for overtaken ones."""
_CAUSES = {
    "cluster_paused": "The cluster was paused",
    "moved": "A deploy moved its time into the past",
    "manager_away": "No manager could start it in time",
}


class Era(NamedTuple):
    """A rule, and the time after which it has the schedule's ticks, until the next era."""

    since: int
    rule: Rule | None


class Owed(NamedTuple):
    """A tick that is not settled, due or not."""

    tick: Tick
    rule: Rule
    since: int
    """When that rule's era began."""
    is_overtaken: bool = False
    """The earlier rule had yet to tick for this date, when a deploy moved its time into the past."""


def eras(schedule: Schedule, progress: Progress, replaced: Sequence[Era]) -> list[Era]:
    """The rules that have held since the last settled tick, ending with the present one."""
    between = (era for era in replaced if progress.through <= era.since <= schedule.rule_since)
    present = Era(max(progress.through, schedule.rule_since), schedule.rule)
    return [*filter(_is_known, [Era(progress.through, progress.rule), *between]), present]


def _is_known(era: Era) -> bool:
    """A rule may have been replaced for the very reason that this manager cannot read it."""
    try:
        if era.rule:
            require_known(era.rule)
    except ValueError:
        return False
    return True


def owed(eras: Sequence[Era]) -> Iterator[tuple[Owed, Tick | None]]:
    """In the order in which to settle them, each with the tick after it."""
    return ((one, following and following.tick) for one, following in pairwise(chain(_of_eras(eras), [None])) if one)


def _of_eras(eras: Sequence[Era]) -> Iterator[Owed]:
    earlier = None
    for (since, rule), until in zip(eras, [*(era.since for era in eras[1:]), inf], strict=True):
        if rule and earlier and rule != earlier and fires_once_a_day(rule):
            yield from (Owed(tick, rule, since, is_overtaken=True) for tick in _overtaken(earlier, rule, since))
        if rule and since < until:
            yield from (Owed(tick, rule, since) for tick in _between(rule, since, until))
        earlier = rule


def _between(rule: Rule, after: int, until: float) -> Iterator[Tick]:
    return takewhile(lambda tick: tick.at <= until, ticks(rule, after))


def _overtaken(earlier: Rule, rule: Rule, switch: int) -> Iterator[Tick]:
    """The new rule's ticks up to the switch, for the dates that the earlier one would have fired after it."""
    if coming := next(ticks(earlier, switch), None):
        start = clock_instant(rule.timezone, coming.date, 0) - _LONGEST_MOVE_MS
        passed = _between(rule, start, switch)
        yield from (tick for tick in passed if tick.date >= coming.date and tick_on(earlier, tick.date))


def is_settled(due: Owed, record: DateRecord) -> bool:
    """The once-only rule. A date that was missed may still fire at a later time, but is not caught up again."""
    return fires_once_a_day(due.rule) and (record.has_fired or (record.was_missed and due.is_overtaken))


def skip_counts(due: Owed, following: Tick | None, record: DateRecord) -> bool:
    """Whether a missed tick makes its date `skipped`: that was asked for, and no tick of the date follows."""
    return record.asks_to("skip") and not (following and following.date == due.tick.date)


def gives_way(due: Owed, following: Tick | None, now: int) -> bool:
    """Whether a deploy has given the tick's date a later time, which is due too. That one then decides for the date."""
    return (
        fires_once_a_day(due.rule) and following is not None and following.date == due.tick.date and following.at <= now
    )


def find_miss(schedule: Schedule, due: Owed, following: Tick | None, now: int, pauses: Pauses) -> Miss | None:
    """None if this due tick starts a run. A pause of the cluster costs a once-a-day rule none of its dates."""
    tick, policy, is_daily = due.tick, (schedule.rule or due.rule).catch_up, fires_once_a_day(due.rule)
    due_since = max(tick.at, due.since)
    if schedule.paused_by is not None or due_since <= schedule.resumed_at:
        by = f" by {schedule.paused_by}" if schedule.paused_by else ""
        return Miss(tick.at, tick.date.isoformat(), "paused", f"The schedule was paused{by}.")
    is_latest, in_pause = following is None or following.at > now, pauses.covered(due_since)
    if policy == "all" or (policy == "latest" and in_pause and is_daily):
        return None
    if is_latest and (policy == "latest" or (now - tick.at <= GRACE_MS and not in_pause)):
        return None
    reason: MissReason = "cluster_paused" if in_pause else "moved" if due.is_overtaken else "manager_away"
    return Miss(tick.at, tick.date.isoformat(), reason, f"{_CAUSES[reason]}, and `catch_up` is {policy}.")


def overlapping(tick: Tick, live_run: str) -> Miss:
    return Miss(tick.at, tick.date.isoformat(), "overlap", f"Run {live_run} was still live, and `overlap` is skip.")
