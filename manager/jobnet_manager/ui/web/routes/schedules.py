"""The schedules' pages, and what their buttons call.

A schedule's name goes in the query or the body, as a browser would take a name like `..` out of a path.
"""

import datetime
import time
from functools import partial

from fastapi import APIRouter, Request, Response
from msgspec import Struct
from starlette.responses import RedirectResponse

from jobnet.client import Client
from jobnet.client.arguments import business_date
from jobnet.errors import InputError
from jobnet.model.states import ENDED, State
from jobnet.text import counted, listed
from jobnet_manager.ui.web.api.common import Body, CallersClient, Json
from jobnet_manager.ui.web.live import PageNumber, live
from jobnet_manager.ui.web.rendering import url
from jobnet_manager.ui.web.views import schedule, schedules

router = APIRouter(include_in_schema=False)
_PATIENCE_S, _POLL_S = 6.0, 0.03
_MOST_REASONS = 3


class Named(Body):
    name: str


class OneRun(Named):
    date: str
    instead: bool = False
    again: bool = False
    file: str | None = None


class Dates(Named):
    first: str
    last: str


class Done(Struct):
    message: str
    link: str | None = None


@router.get("/schedules")
async def schedule_list(request: Request, name: str = "", page: PageNumber = 1) -> Response:
    return await live(request, partial(schedules.schedules, name=name, page=page))


@router.get("/schedule")
async def schedule_page(
    request: Request, name: str = "", date: str = "", version: int | None = None, file: str = "", page: PageNumber = 1
) -> Response:
    if not name:
        return RedirectResponse("/schedules", 303)
    return await live(request, partial(schedule.schedule, name=name, date=date, version=version, file=file, page=page))


@router.post("/schedule/run")
def run_for_a_date(client: CallersClient, asked: OneRun) -> Json:
    date = _date(asked.date, "The date")
    run = client.operations.dates.run(asked.name, date, asked.instead, asked.again, asked.file)
    return Json(Done(_what_became_of(client, run), url("runs", run)))


@router.post("/schedule/backfill")
def backfill_dates(client: CallersClient, asked: Dates) -> Json:
    first, last = _date(asked.first, "The first date"), _date(asked.last, "The last date")
    done = client.operations.dates.backfill(asked.name, first, last)
    if not done.started:
        reasons = " ".join(one.reason for one in done.left_out[:_MOST_REASONS])
        raise InputError(f"Nothing was started, as no date from {first} to {last} is left to run. {reasons}")
    message = (
        f"Queued {counted(len(done.started), 'run')} of {asked.name}, to go one at a time from {done.started[0].date}."
    )
    if done.left_out:
        message += f" Left out, with a run, a skip or a tick to come: {listed([one.date for one in done.left_out])}."
    return Json(Done(message, url("runs", jobnet=asked.name)))


@router.post("/schedule/pause")
def pause_ticks(client: CallersClient, asked: Named) -> Json:
    client.operations.schedules.pause(asked.name)
    return Json(Done(f"Paused {asked.name}."))


@router.post("/schedule/resume")
def resume_ticks(client: CallersClient, asked: Named) -> Json:
    missed = client.operations.schedules.resume(asked.name).missed_dates
    more = f" It missed {listed(missed)} in the pause, which Backfill can run." if missed else ""
    return Json(Done(f"Resumed {asked.name}.{more}"))


def _date(text: str, what: str) -> datetime.date:
    if not (date := business_date(text or None, what)):
        raise InputError(f"{what} is empty. Choose one.")
    return date


def _what_became_of(client: Client, run: str) -> str:
    """Only the manager decides whether a new run starts, queues or is skipped, so this waits a moment for it."""
    until = time.monotonic() + _PATIENCE_S * bool(client.health().manager)
    while not (record := client.operations.records.run(run)).local_host and time.monotonic() < until:
        time.sleep(_POLL_S)
    subject = f"{record.name} for {record.date}"
    if not record.local_host:
        return f"{subject} is stored, and has not started, as no manager has taken it up yet."
    if record.state is State.RUNNING:
        return f"Started {subject}."
    how = f"has ended {record.state}" if record.state in ENDED else "has not started yet"
    if record.state in (State.SKIPPED, State.BYPASSED):
        how = "was skipped, and does not run"
    return f"{subject} {how}. {client.operations.runs.explain(run).message or ''}".rstrip()
