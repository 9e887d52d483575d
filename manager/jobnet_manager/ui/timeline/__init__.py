"""Jobs drawn against time, as markup for a page that loads `STYLESHEET`.

The markup has no script, no inline style and no ids, and its size is bounded however many jobs there are.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, tzinfo
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from jobnet.model.admission import Load
from jobnet.model.placement import Placement
from jobnet.model.times import format_duration
from jobnet.text import printable
from jobnet_manager.ui.timeline import lanes
from jobnet_manager.ui.timeline.axis import Axis, ClockAxis
from jobnet_manager.ui.timeline.spans import SYMBOLS, Span

__all__ = ["STYLESHEET", "TEMPLATES", "Span", "render_attempts", "render_loads", "render_runs", "render_timeline"]

STYLESHEET = Path(__file__).with_name("timeline.css")
_HERE = FileSystemLoader(STYLESHEET.parent)
TEMPLATES = Environment(loader=_HERE, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
TEMPLATES.filters.update(printable=printable, duration=format_duration)


def render_timeline(
    spans: Iterable[Span],
    *,
    origin: int | None = None,
    now: int | None = None,
    milestones: Mapping[str, int] | None = None,
) -> Markup:
    """A lane for each host and class. Where there are too many jobs to draw, a lane shows their counts.

    Times are shown since `origin`, by default the first sending. Jobs that have not ended reach to `now`.
    """
    spans = list(spans)
    axis = Axis.covering(spans, origin, now, milestones or {})
    return _render(axis, lanes.of_jobs(spans, axis))


def render_attempts(
    spans: Sequence[Span],
    origin: int | None,
    now: int | None,
    milestones: Mapping[str, int],
    link: Callable[[Span], str],
) -> Markup:
    """`render_timeline` for a real run: against the time of day in UTC, with long stretches of nothing folded up.

    `link` gives the address that a bar leads to. The links are no stops for the Tab key, so a script must reach them.
    """
    axis = replace(ClockAxis.covering(spans, origin, now, milestones), zone=UTC).folded(spans)
    return _render(axis, lanes.of_jobs(spans, axis), link)


def render_loads(
    spans: Iterable[Span],
    limits: Mapping[Placement, Load],
    *,
    origin: int | None = None,
    now: int | None = None,
    milestones: Mapping[str, int] | None = None,
) -> Markup:
    """How many jobs run and wait on each host and class, against its limits."""
    spans = list(spans)
    axis = Axis.covering(spans, origin, now, milestones or {})
    return _render(axis, lanes.of_loads(spans, limits, axis))


def render_runs(runs: Mapping[str, Sequence[Span]], now: int, zone: tzinfo | None) -> Markup:
    """Whole runs against the time of day, with a lane for each name. A `pending` span is a prediction."""
    spans = [span for own in runs.values() for span in own]
    axis = ClockAxis.covering(spans, None, now, {"now": now})
    length = axis.length + (axis.length // 10 + 1000 if any(span.end is None for span in spans) else 0)
    axis = replace(axis, zone=zone, length=length, now=axis.origin + length)  # What has no end reaches the edge.
    return _render(axis, lanes.of_runs(runs, axis))


def _render(axis: Axis, chart: lanes.Chart, link: Callable[[Span], str] | None = None) -> Markup:
    return Markup(TEMPLATES.get_template("timeline.html").render(axis=axis, chart=chart, link=link, symbols=SYMBOLS))
