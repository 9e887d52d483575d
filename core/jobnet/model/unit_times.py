"""The instants that a unit's `not_before` and `deadline` stand for in one run."""

import datetime
from functools import lru_cache

from jobnet.model.nodes import Node
from jobnet.model.plan import Plan
from jobnet.model.records import UnitRecord
from jobnet.model.ticks import clock_instant
from jobnet.model.times import format_clock_time, format_duration

_MINUTES_A_DAY = 24 * 60


def not_before_at(node: Node, plan: Plan, date: str) -> int | None:
    minute = node.step.not_before_minute
    return None if minute is None or node.is_copy else _instant(plan.timezone, date, minute)


def has_deadline(node: Node, plan: Plan) -> bool:
    return (node.step.deadline_minute is not None and not node.is_copy) or _allowed_ms(node, plan) is not None


def deadline_at(node: Node, record: UnitRecord, plan: Plan, date: str) -> int | None:
    """None if the unit has no deadline, or has a duration and is yet to start."""
    if node.step.deadline_minute is not None and not node.is_copy:
        return _instant(plan.timezone, date, node.step.deadline_minute)
    allowed, started_at = _allowed_ms(node, plan), record.first_started_at or record.started_at
    return None if allowed is None or started_at is None else started_at + allowed


def describe_deadline(node: Node, plan: Plan, date: str) -> str:
    """To follow the words "its deadline of"."""
    if node.step.deadline_minute is None:
        return format_duration(_allowed_ms(node, plan) or 0)
    return describe_clock_time(node.step.deadline_minute, plan, date)


def describe_clock_time(minute: int, plan: Plan, date: str) -> str:
    """As a calendar and a wall clock show it, so 25:30 is 01:30 on the next day."""
    days, minute = divmod(minute, _MINUTES_A_DAY)
    day = datetime.date.fromisoformat(date) + datetime.timedelta(days)
    return f"{format_clock_time(minute)} on {day} ({plan.timezone})"


def _allowed_ms(node: Node, plan: Plan) -> int | None:
    if not node.parent:
        return plan.deadline_ms
    return None if node.is_copy else node.step.deadline_ms


@lru_cache(maxsize=4096)
def _instant(timezone: str, date: str, minute: int) -> int:
    return clock_instant(timezone, datetime.date.fromisoformat(date), minute)
