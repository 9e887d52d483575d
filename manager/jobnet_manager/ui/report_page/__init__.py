"""The frame that reports share as pages: one file with no script, which needs no other."""

from pathlib import Path

from jinja2 import FileSystemLoader
from markupsafe import Markup

from jobnet_manager.ui.timeline import STYLESHEET, TEMPLATES

_HERE = Path(__file__).parent
_MOST_LANES_IN_FULL = 24
"""A chart with more lanes scrolls in a box, so that the sections below it stay within reach."""


def render_report(template: Path, lanes: int, **values: object) -> str:
    """Fill a template that extends `frame.html`, which needs `title`, `headline`, `findings` and `assumptions`."""
    templates = TEMPLATES.overlay(loader=FileSystemLoader([template.parent, _HERE]))
    return templates.get_template(template.name).render(
        styles=Markup("".join(path.read_text("utf-8") for path in (_HERE / "frame.css", STYLESHEET))),
        chart_class="chart tall" if lanes > _MOST_LANES_IN_FULL else "chart",
        **values,
    )
