"""A plan's runs as shapes against the time of day."""

import datetime
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from markupsafe import Markup

from jobnet.model.states import WENT_WRONG, State
from jobnet_manager.tools.planning import DatePlan, PlannedRun
from jobnet_manager.ui.plan_report import wording
from jobnet_manager.ui.timeline import Span, render_runs
from jobnet_manager.ui.timeline.axis import ClockAxis

_NEAR_MS = 6 * 3_600_000
"""The present is drawn if it is at most this far from the runs."""
_SHORTEST_MS = 10_000
_THINNEST = 0.5
"""In percent of the axis."""


Kind = Literal["ran", "to-come", "wait", "no-run", "deadline"]


class Shape(NamedTuple):
    kind: Kind
    state: str
    left: float
    width: float
    """These two are in percent of the axis."""


class Chart:
    """An axis that covers some runs of a plan, for a table that draws each line's runs in its own row."""

    def __init__(self, plan: DatePlan, runs: Sequence[PlannedRun]) -> None:
        self._now = now = _ms(plan.made_at)
        times = [_ms(time) for run in runs for time in (run.due_at, run.starts_at, run.ends_at) if time]
        if any(run.id and not run.is_over for run in runs) or any(abs(time - now) < _NEAR_MS for time in times):
            times.append(now)
        first, last = min(times, default=now), max(times, default=now)
        length = max(last - first, _SHORTEST_MS)
        self._axis = ClockAxis(first - length // 50, length + length // 12, now, {}, zone=wording.zone_of(plan))
        self.now_at = self._axis.percent(now) if first <= now <= last else None
        """Where the present is, in percent."""
        labels = {self._axis.percent(tick): self._axis.label(tick) for tick in self._axis.ticks()}
        self.ticks = [(at, text.split()[0] if ":" in text else text) for at, text in labels.items() if 3 < at < 97]
        """Each place in percent, with its label. The page names the zone once, so these do not."""

    def shapes(self, runs: Sequence[PlannedRun]) -> list[Shape]:
        """Like shapes that touch become one, so a tick each minute takes few. Bad news goes on top."""
        found: list[Shape] = []
        for shape in sorted(shape for run in runs for shape in self._of_run(run)):
            last = found[-1] if found else None
            if last and last[:2] == shape[:2] and shape.left <= last.left + last.width:
                found[-1] = last._replace(width=round(max(last.width, shape.left + shape.width - last.left), 2))
            else:
                found.append(shape)
        return sorted(
            found, key=lambda shape: (shape.kind == "deadline", shape.state in WENT_WRONG, shape.kind == "ran")
        )

    def _of_run(self, run: PlannedRun) -> Iterator[Shape]:
        due, start, end, deadline = (
            _ms(at) if at else 0 for at in (run.due_at, run.starts_at, run.ends_at, run.deadline_at)
        )
        edge = self._axis.origin + self._axis.length
        if due and (start - due > 1000 or (not start and (run.stuck or run.state == "pending"))):
            yield self._shape("wait", "waiting", due, start or (edge if run.stuck else self._now))
        elif due and not start:
            yield self._shape("no-run", "failed" if wording.is_bad(run) else "pending", due, due)
        if start and run.is_over:
            yield self._shape("ran", run.state, start, end or start)
        elif start:
            ahead = max(start, self._now)
            if end:
                yield self._shape(
                    "to-come", "failed" if wording.went_wrong(run) else "warning" if run.late else "running", ahead, end
                )
            elif run.stuck:
                yield self._shape("wait", "waiting", ahead, edge)
            if run.state == "running":
                yield self._shape("ran", run.state, start, ahead)
        if self._axis.origin <= deadline <= edge:
            yield self._shape("deadline", "failed" if run.late else "pending", deadline, deadline)

    def _shape(self, kind: Kind, state: str, begin: int, end: int) -> Shape:
        left = self._axis.percent(begin)
        return Shape(kind, state, left, max(_THINNEST, round(self._axis.percent(end) - left, 2)))


def plan_timeline(plan: DatePlan) -> Markup | None:
    """A lane for each name that starts, in the order of the table."""
    lanes = defaultdict[str, list[Span]](list)
    for run in (run for runs in wording.by_line(plan) for run in runs):
        if run.starts_at:
            lanes[run.name].append(_span(run, _ms(run.starts_at)))
    return render_runs(lanes, _ms(plan.made_at), wording.zone_of(plan)) if lanes else None


def whole_night(plan: DatePlan) -> Markup | None:
    """One lane for all of the batch."""
    spans = [_span(run, _ms(run.starts_at)) for run in plan.batch if run.starts_at]
    return render_runs({"The batch": spans}, _ms(plan.made_at), wording.zone_of(plan)) if spans else None


def _span(run: PlannedRun, start: int) -> Span:
    """A run that is stuck has no end, and is drawn as waiting."""
    due = min(start, _ms(run.due_at)) if run.due_at else start
    if not run.ends_at:
        return Span(run.name, run.name, "", due, None, None, State.WAITING)
    state = State.PENDING if run.state == "planned" else State(run.state)
    return Span(run.name, run.name, "", due if start - due > 1000 else start, start, _ms(run.ends_at), state)


def _ms(time: datetime.datetime) -> int:
    return round(time.timestamp() * 1000)
