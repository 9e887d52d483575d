"""A plan as one page that needs no other file."""

from pathlib import Path

from jobnet_manager.tools.planning import DatePlan
from jobnet_manager.ui.plan_report import wording
from jobnet_manager.ui.plan_report.bars import plan_timeline
from jobnet_manager.ui.report_page import render_report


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
        assumptions=[wording.ALWAYS_ASSUMED, *wording.assumptions(plan)],
    )
