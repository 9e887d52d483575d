"""A plan as one page that needs no other file."""

import datetime
from collections import defaultdict
from pathlib import Path

from markupsafe import Markup

from jobnet.model.states import State
from jobnet_manager.tools.planning import DatePlan, PlannedRun
from jobnet_manager.ui.plan_report import wording
from jobnet_manager.ui.report_page import render_report
from jobnet_manager.ui.timeline import Span, render_runs

_ALWAYS_ASSUMED = (
    "Each job that is still to come takes its median time in recent runs, or else its estimate, and succeeds."
)


def render_page(plan: DatePlan) -> str:
    lines = [wording.line(plan, runs) for runs in wording.by_line(plan)]
    return render_report(
        Path(__file__).with_name("page.html"),
        lanes=len(lines),
        title=wording.title(plan),
        headline=wording.headline(plan),
        findings=wording.remarks(plan),
        timeline=plan_timeline(plan),
        lines=lines,
        assumptions=[_ALWAYS_ASSUMED, *wording.assumptions(plan)],
    )


def plan_timeline(plan: DatePlan) -> Markup | None:
    """A lane for each name that starts, in the order of the table."""
    lanes, now = defaultdict[str, list[Span]](list), _ms(plan.made_at)
    for run in (run for runs in wording.by_line(plan) for run in runs):
        if run.starts_at:
            lanes[run.name].append(_span(run, _ms(run.starts_at)))
    return render_runs(lanes, now, wording.zone_of(plan)) if lanes else None


def _span(run: PlannedRun, start: int) -> Span:
    """A run that is stuck has no end, and is drawn as waiting."""
    due = min(start, _ms(run.due_at)) if run.due_at else start
    if not run.ends_at:
        return Span(run.name, run.name, "", due, None, None, State.WAITING)
    state = State.PENDING if run.state == "planned" else State(run.state)
    return Span(run.name, run.name, "", due if start - due > 1000 else start, start, _ms(run.ends_at), state)


def _ms(time: datetime.datetime) -> int:
    return round(time.timestamp() * 1000)
