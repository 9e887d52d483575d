"""Templates, and the words and addresses that they share. Everything is escaped unless it is `Markup`."""

import time
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from fastapi import Request
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from jobnet.client import RunSummary, may
from jobnet.model.access import Caller
from jobnet.model.placement import Placement
from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED, UNDER_WAY, WENT_WRONG, State
from jobnet.model.times import format_duration, instant
from jobnet.text import counted, format_bytes, printable
from jobnet_manager.ui.health import by_urgency
from jobnet_manager.ui.web.words import for_a_browser

FOLDER = Path(__file__).parent
_BAR_ORDER = [*(state for state in State if state in ENDED), State.RUNNING, State.WAITING, State.SENT, State.PENDING]
_THINNEST_SHARE = 0.02
_reader = ContextVar[Caller | None]("reader")
"""Whom a template is being rendered for. It is no template variable, as imported macros would not see one."""


class Part(NamedTuple):
    """What a page shows inside its frame, and refreshes."""

    title: str
    html: Markup
    assets: Sequence[str]
    """The stylesheets and scripts in static/ that it needs beside the frame's. Its template sets `assets`."""


def render_part(template: str, context: Mapping[str, Any], reader: Caller | None = None) -> Part:
    _reader.set(reader)
    module = _templates.get_template(template).make_module(dict(context))
    return Part(getattr(module, "title", ""), Markup(module), getattr(module, "assets", ()))


def whole_page(template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(context), status)


def framed(request: Request, part: Part, status: int = 200) -> HTMLResponse:
    _reader.set((visitor := request.state.visitor) and visitor.caller)
    return whole_page("frame.html", status, part=part, visitor=visitor, path=request.scope["path"])


def wants_a_page(request: Request) -> bool:
    is_for_programs = request.scope["path"].startswith(("/api/", "/metrics", "/openapi.json"))
    return request.method == "GET" and "text/html" in request.headers.get("Accept", "") and not is_for_programs


def url(*segments: str, **query: object) -> str:
    """Empty values are left out. A unit's path goes in the query, where a name like `..` means nothing."""
    asked = urlencode({name: value for name, value in query.items() if value}, safe="/", quote_via=quote)
    return "".join(f"/{quote(segment, safe='')}" for segment in segments) + (f"?{asked}" if asked else "")


def _may(operation: str, *given: str) -> bool:
    """Whether to offer an action, as in `may("orders.kill")` or `may("orders.rerun", "changes")`."""
    return (reader := _reader.get()) is not None and may(reader, operation, *given)


def _shares(counts: Mapping[State, int]) -> list[tuple[State, float, float]]:
    """Where each state's piece of a bar starts and how wide it is, in percent. One job in a million still shows."""
    least = sum(counts.values()) * _THINNEST_SHARE
    weights = {state: max(counts[state], least) for state in _BAR_ORDER if counts.get(state)}
    pieces, start, total = [], 0.0, sum(weights.values())
    for state, weight in weights.items():
        pieces.append((state, round(start, 2), round(width := 100 * weight / total, 2)))
        start += width
    return pieces


def _took(start: datetime | None, end: datetime | None = None) -> str:
    """How long something took or, if it has not ended, has taken so far in whole seconds."""
    if not start:
        return ""
    ms = max(0, ((end or datetime.now(UTC)) - start).total_seconds() * 1000)
    return format_duration(ms if end else ms // 1000 * 1000)


def _worked(record: UnitRecord | RunSummary) -> str:
    """Like `_took`, for a run or a unit. The gap before a rerun is left out."""
    if isinstance(record, UnitRecord):
        ms: float | None = record.worked_ms(time.time_ns() // 1_000_000)
    else:
        ms = None if (seconds := record.worked_so_far()) is None else seconds * 1000
    return "" if ms is None else format_duration(ms if record.ended_at else ms // 1000 * 1000)


def _prose(message: str | None) -> Markup:
    """A message in words for a browser, with what it has in backticks set as code."""
    pieces = printable(for_a_browser(message or "")).split("`")
    if len(pieces) % 2 == 0:
        pieces = ["`".join(pieces)]
    return Markup().join(Markup("<code>{}</code>").format(text) if n % 2 else text for n, text in enumerate(pieces))


_templates = Environment(
    loader=FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=StrictUndefined,
)
_templates.globals.update(
    url=url,
    may=_may,
    took=_took,
    worked=_worked,
    by_urgency=by_urgency,
    counted=counted,
    now=lambda: datetime.now(UTC),
    place=lambda host, class_name: str(Placement.of(host, class_name)),
    ENDED=ENDED,
    UNDER_WAY=UNDER_WAY,
    WENT_WRONG=WENT_WRONG,
)
_templates.filters.update(
    instant=instant,
    duration=format_duration,
    bytes=format_bytes,
    shares=_shares,
    prose=_prose,
    printable=printable,
    number="{:,}".format,
    words=lambda name: name.replace("_", " "),
    in_zone=lambda at, zone: f"{at.astimezone(ZoneInfo(zone)):%a %Y-%m-%d %H:%M %Z}",
)
