"""The check on a plan that the server did not compile itself.

A client compiles its files and sends the plan, so it could send what no file compiles to. The manager relies on a
plan's shape and size, so here those are checked again, against the compiler's own limits.
"""

import time
from graphlib import TopologicalSorter
from zoneinfo import ZoneInfo

from jobnet.errors import InputError
from jobnet.files.fields import unit_name
from jobnet.files.for_each import ITEM
from jobnet.files.schedule_keys import ScheduleKeys
from jobnet.model.admission import MAX_LIMIT
from jobnet.model.links import MAX_LINKS, count_links
from jobnet.model.patterns import checked_pattern
from jobnet.model.placement import host_name
from jobnet.model.plan import MAX_UNITS, MOST_DAYS_BACK, Numbers, Plan, Step
from jobnet.model.priorities import MOST_PRIORITY
from jobnet.model.schedule import FILE_VARIABLE, Rule
from jobnet.model.ticks import require_known, ticks
from jobnet.model.times import LONGEST_MS, format_clock_time
from jobnet.model.variables import process_text, variable_name
from jobnet.text import printable, quoted

_MOST_LEVELS = 100
_LAST_MINUTE = 48 * 60 - 1


def require_sound(plan: Plan, rule: Rule | None = None) -> None:
    """Raises InputError for a plan or a rule that the compiler would not have made."""
    try:
        _check_plan(plan)
        if rule:
            _check_rule(rule)
    except (ValueError, LookupError, OSError) as error:  # ZoneInfo raises all three.
        raise InputError(
            f"The plan of {quoted(plan.name)} is not one that a jobnet file gives: {printable(str(error)[:300])} "
            "Use the same release of jobnet as the server."
        ) from None


def _check_plan(plan: Plan) -> None:
    root = plan.root
    _require(bool(root.steps) and root.items is None and not root.items_from and not root.after, "a jobnet as its root")
    _require(_check_step(root, 0) <= MAX_UNITS + 1, f"at most {MAX_UNITS:,} units")
    _require(count_links(root) <= MAX_LINKS, f"at most {MAX_LINKS:,} links")
    _require_within(plan.deadline_ms, 0, LONGEST_MS, "deadline")
    _check_values({name: value for name, value in plan.vars.items() if name != FILE_VARIABLE})
    process_text(plan.vars.get(FILE_VARIABLE, ""))
    _require(plan.vars.keys() >= set(plan.given or ()), "a value for each variable that was set")
    if plan.timezone:
        ZoneInfo(plan.timezone)


def _check_step(step: Step, level: int) -> int:
    """Returns how many units the step comes to, with all its copies."""
    _require(level <= _MOST_LEVELS, f"at most {_MOST_LEVELS} levels")
    unit_name(step.name)
    kinds = step.steps, step.command, step.wait_file, step.wait_glob, step.wait_jobnet
    _require(sum(map(bool, kinds)) == 1, "one of `jobs`, `command` and `wait_for` in each unit")
    _check_items(step)
    _check_keys(step)
    inside, size, count = 0, 1, len(step.steps)
    for child in step.steps:
        inside += _check_step(child, level + 1)
        _require(child.offset == size - 1 and all(0 <= at < count for at in child.after), "its units in their places")
        size += child.span
    _require(step.size == size and len({child.name for child in step.steps}) == count, "each of its units once")
    if any(at >= position for position, child in enumerate(step.steps) for at in child.after):
        TopologicalSorter({position: child.after for position, child in enumerate(step.steps)}).prepare()
    return step.copies * (1 + inside)


def _check_items(step: Step) -> None:
    if isinstance(items := step.items, Numbers):
        _require(0 <= items.first <= items.last < 10**18 and 0 <= items.width <= 18, "ranges that count upwards")
    elif items is not None:
        _require(0 < len(set(items)) == len(items) and all(map(ITEM.fullmatch, items)), "distinct, printable items")
    _require(items is None or not step.items_from, "one source for each `for_each`")


def _check_keys(step: Step) -> None:
    for text in (step.command, step.workdir, step.user, step.exec_agent, step.wait_file, step.wait_jobnet, *step.shell):
        process_text(text)
    _check_values((step.env or {}) | dict.fromkeys(step.secrets, ""))
    if step.wait_glob:
        checked_pattern(step.wait_glob)
    if dates := step.awaited_dates:
        _require(dates.is_within_limits, f"waits of at most {MOST_DAYS_BACK} days back")
    for ms in (step.deadline_ms, step.timeout_ms, step.settle_ms, step.estimate_ms):
        _require_within(ms, 0, LONGEST_MS, "duration")
    for minute in (step.not_before_minute, step.deadline_minute):
        _require_within(minute, 0, _LAST_MINUTE, "time of day, in minutes,")
    if step.retry:
        _require_within(step.retry.times, 0, MAX_LIMIT, "number of retries")
        _require_within(step.retry.delay_ms, 0, LONGEST_MS, "duration")
    _require_within(step.max_parallel, 1, MAX_LIMIT, "`max_parallel`")
    _require_within(step.priority, -MOST_PRIORITY, MOST_PRIORITY, "`priority`")
    _require_within(step.nice, -20, 19, "`nice`")


def _check_values(values: dict[str, str]) -> None:
    for name, value in values.items():
        variable_name(name)
        process_text(value)


def _check_rule(rule: Rule) -> None:
    require_known(rule)
    if watch := rule.on_file:
        _require(host_name(watch.host) == watch.host and checked_pattern(watch.glob)[:1] == "/", "a host and a pattern")
        _require_within(watch.settle_ms, 0, LONGEST_MS, "`settle`")
        _require(not rule.cron and not rule.business_day, "one kind of rule")
        return
    days, calendar = rule.business_day, rule.calendar
    keys: dict[str, object] = {"calendar": {"closed": [*calendar.closed], "open": [*calendar.open]}}
    if rule.cron:
        keys["cron"] = [*rule.cron_lines]
    if days:
        keys |= {"business_day": [*days] if isinstance(days, tuple) else days, "at": format_clock_time(rule.at_minute)}
    ScheduleKeys.model_validate(keys | {"timezone": rule.timezone})
    _require(next(ticks(rule, int(time.time()) * 1000), None) is not None, "a rule that fires")


def _require_within(value: int | None, low: int, high: int, what: str) -> None:
    if value is not None and not low <= value <= high:
        raise ValueError(f"A {what} must be from {low} to {high}.")


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"It must have {what}.")
