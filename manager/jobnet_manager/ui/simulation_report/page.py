"""The report as one page that needs no other file."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jobnet.text import listed
from jobnet_manager.tools.simulation.findings import assumptions, findings, headline
from jobnet_manager.tools.simulation.playback import Playback
from jobnet_manager.tools.simulation.prediction import Prediction, SweepPoint
from jobnet_manager.ui.report_page import render_report
from jobnet_manager.ui.simulation_report import tables
from jobnet_manager.ui.timeline import Span, render_loads, render_timeline
from jobnet_manager.ui.timeline.axis import Axis

_WAITS = "(wait_for)"
"""The lane of jobs that hold no slot. No host can have this name."""
_MOST_LABELS = 10


class Dot(NamedTuple):
    x: float
    y: float
    point: SweepPoint


class Curve(NamedTuple):
    """A sweep as a line chart. Positions are percentages, from the top left."""

    dots: list[Dot]
    labelled: list[Dot]
    levels: dict[str, float]


def render_page(prediction: Prediction) -> str:
    playback, spans = prediction.playback, list(_spans(prediction))
    deadlines = _deadlines(playback)
    # A batch that never ends is drawn a little past its last event, so that what is stuck can be seen.
    now = None if playback.makespan is not None else max((span.until(0) for span in spans), default=0) * 5 // 4 + 1000
    return render_report(
        Path(__file__).with_name("page.html"),
        lanes=len(prediction.limits),
        ending=tables.ending,
        title=f"Simulation of {', '.join(dict.fromkeys(run.record.name for run in playback.runs))}",
        headline=headline(playback),
        findings=findings(prediction),
        timeline=render_timeline(_spans(prediction, with_lines=True), origin=0, now=now, milestones=deadlines),
        loads=render_loads(spans, playback.peaks(), origin=0, now=now, milestones=deadlines),
        critical_path=tables.critical_path_table(prediction),
        limits=tables.limits_table(prediction),
        refusals=tables.refusals_table(prediction),
        sweep=tables.sweep_table(prediction),
        curve=_curve(prediction.points),
        assumptions=assumptions(prediction),
    )


def _spans(prediction: Prediction, with_lines: bool = False) -> Iterator[Span]:
    """A wait in line, for a resource or `max_parallel`, is no load on a host."""
    playback, critical = prediction.playback, {link.job for link in prediction.critical_path}
    for job in playback.jobs():
        label = playback.durations.label(job)
        for attempt in playback.attempts(job):
            sent = attempt.ended_at if attempt.sent_at is None else attempt.sent_at
            if sent is not None and (attempt.host or attempt.attempt):
                host, class_name = (attempt.host or "", attempt.class_name or "") if job.step.command else (_WAITS, "")
                times = sent - with_lines * attempt.in_line_ms, attempt.started_at, attempt.ended_at
                yield Span(label, host, class_name, *times, attempt.state, job in critical)


def _deadlines(playback: Playback) -> dict[str, int]:
    """Each run's deadline, by its label on the chart. Runs that share an instant share a line."""
    runs_due = defaultdict[int, list[str]](list)
    for run in playback.runs:
        if (due := playback.deadline(run.root)) is not None:
            runs_due[due].append(playback.durations.run_label(run))
    return {
        "deadline" if len(playback.runs) == 1 else f"deadline of {listed(runs)}": at for at, runs in runs_due.items()
    }


def _curve(points: list[SweepPoint]) -> Curve:
    ended = [(point, point.makespan) for point in points if point.makespan is not None]
    if not ended:
        return Curve([], [], {})
    first, last = ended[0][0].max_running, ended[-1][0].max_running
    scale = Axis(0, max(1, *(makespan for _, makespan in ended)), 0, {})
    dots = [
        Dot(round(100 * (point.max_running - first) / (last - first or 1), 2), 100 - scale.percent(makespan), point)
        for point, makespan in ended
    ]
    labelled = dots[:1]
    for dot in dots:
        if dot.x - labelled[-1].x >= 100 / _MOST_LABELS:
            labelled.append(dot)
    return Curve(dots, labelled, {scale.label(tick): 100 - scale.percent(tick) for tick in scale.ticks()})
