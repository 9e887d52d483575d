"""Starting, watching and steering runs."""

import asyncio
import datetime
import time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from msgspec import Struct
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from jobnet.client import ActionEntry, AttemptEntry, Explanation, PlannedRun, RunJob, RunStatus, RunSummary
from jobnet.client.changes import Changes
from jobnet.client.job_output import JobOutput
from jobnet.client.status import Done, KilledAll, RerunPreview
from jobnet.errors import InputError
from jobnet.model.states import State
from jobnet_manager.ui.health import alerts
from jobnet_manager.ui.web.api.common import (
    Body,
    CallersClient,
    Json,
    PostedJobnet,
    Project,
    answers,
    require_the_token,
    takes_a_jobnet,
)
from jobnet_manager.ui.web.api.downloads import download_of

router = APIRouter(prefix="/api", tags=["runs"])
_WAIT_STEP_S = 0.25
Seen = Annotated[str, Field(max_length=64, description="A `stamp` that you read. If it is stale, nothing is done.")]


class Started(Struct):
    id: str


class Checked(Struct):
    name: str
    job_count: int
    warnings: list[str]


class Target(Body):
    path: str = ""
    seen: Seen = ""


class Kill(Target):
    all: bool = False


class Skip(Target):
    note: str = ""


class Priority(Body):
    path: str = ""
    to: int


class RerunChoice(Body):
    paths: list[str] = []
    all: bool = False
    force: bool = False
    latest: bool = False
    set: dict[str, str] = {}
    failed: Annotated[bool, Field(description="Only what went wrong in `paths`, and what it kept back.")] = False
    seen: Seen = ""

    def arguments(self, request: Request) -> tuple[tuple[str, ...], bool, bool, Changes, bool, str]:
        """Those that `rerun` and `preview_rerun` take after the run."""
        if self.set:
            require_the_token(request)
        return tuple(self.paths), self.all, self.force, Changes(self.latest, variables=self.set), self.failed, self.seen


class Rerun(RerunChoice):
    most_repeats: Annotated[int | None, Field(ge=0, lt=2**31, description="A preview's `repeats`.")] = None


class Mark(Target):
    state: Literal["succeeded", "failed"]
    note: str


def _answers_either(*kinds: type) -> dict[str, Any]:
    """`answers`, for types that msgspec cannot describe as a union, as they have no tag."""
    contents = [answers(kind)["responses"][200]["content"]["application/json"] for kind in kinds]
    schema = {"anyOf": [content["schema"] for content in contents]}
    return {"response_model": None, "responses": {200: {"content": {"application/json": {"schema": schema}}}}}


@router.post("/runs", **answers(Started), **takes_a_jobnet())
def submit(
    client: CallersClient,
    jobnet: PostedJobnet,
    key: str | None = None,
    date: datetime.date | None = None,
    project: Project = None,
) -> Json:
    """Start a run of the jobnet file in the body. A `key` that was used before gives that earlier run."""
    return Json(Started(client.submit_plan(jobnet.plan, date=date, key=key, project=project)))


@router.post("/check", **answers(Checked), **takes_a_jobnet())
def check(client: CallersClient, jobnet: PostedJobnet) -> Json:
    """Check the jobnet file in the body against this cluster, and start nothing."""
    plan, submissions = jobnet.plan, client.operations.submissions
    submissions.require_shared_names(plan)
    warnings = [*jobnet.warnings, *submissions.warnings(plan), *(alert.message for alert in alerts(client.health()))]
    return Json(Checked(plan.name, plan.root.job_count(), warnings))


@router.get("/runs", **answers(list[RunSummary]))
def runs(
    client: CallersClient,
    name: str | None = None,
    state: Annotated[list[State] | None, Query(description="May be repeated, for runs in any of them.")] = None,
    date: datetime.date | None = None,
    wrong: bool = False,
    since: Annotated[str | None, Query(description="A duration, such as 18h.")] = None,
    project: str | None = None,
    limit: Annotated[int | None, Query(ge=1, le=1_000_000)] = None,
) -> Json:
    """Runs, newest first."""
    return Json(client.runs(name=name, state=state, date=date, wrong=wrong, since=since, project=project, limit=limit))


@router.get("/jobs", **answers(list[RunJob]))
def jobs(
    client: CallersClient,
    host: str | None = None,
    state: Annotated[list[State] | None, Query(description="May be repeated, for jobs in any of them.")] = None,
    name: str | None = None,
    path: str = "",
    limit: Annotated[int, Query(ge=1, le=100_000)] = 100,
) -> Json:
    """Jobs across runs, live ones first."""
    return Json(client.jobs(host=host, state=state, name=name, path=path, limit=limit))


@router.get("/runs/{run}", **_answers_either(RunStatus, PlannedRun))
def status(client: CallersClient, run: str) -> Json:
    """A run with all its jobs, or what is planned for a `NAME@DATE` that has no run."""
    return Json(client.planned(run) or client.status(run))


@router.get("/runs/{run}/wait", **_answers_either(RunSummary, PlannedRun))
async def wait(client: CallersClient, run: str, seconds: Annotated[float, Query(ge=0, le=300)] = 30) -> Json:
    """A run without its jobs, once it has ended or `seconds` have passed."""
    if (planned := await run_in_threadpool(client.planned, run)) and planned.state == "bypassed":
        return Json(planned)
    give_up = time.monotonic() + seconds
    while not (summary := await run_in_threadpool(client.summary, run)).has_ended and time.monotonic() < give_up:
        run = summary.id
        await asyncio.sleep(_WAIT_STEP_S)
    return Json(summary)


@router.get("/runs/{run}/why", **answers(Explanation))
def why(client: CallersClient, run: str, path: str = "") -> Json:
    """Why a unit, or the run, is in its state."""
    return Json(client.operations.runs.explain(run, path))


@router.get("/runs/{run}/history", **answers(list[AttemptEntry | ActionEntry]))
def history(client: CallersClient, run: str) -> Json:
    """Every attempt, and every action taken on the run."""
    return Json(client.history(run))


@router.get("/runs/{run}/logs", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def logs(
    client: CallersClient,
    run: str,
    path: str,
    attempt: int | None = None,
    offset: Annotated[int, Query(ge=0, lt=2**62)] = 0,
) -> Response:
    """A job's output so far, byte for byte, from `offset`.

    If its host cannot give the file, the answer has the header `Jobnet-Output: tail`, and holds the stored tail or,
    past offset 0, nothing.

    If its host has not kept all of it, a line stands in place of each gap, the header `Jobnet-Output-Left-Out` says
    how many bytes are missing, and `Jobnet-Output-Size` is the offset to ask for next.
    """
    output = JobOutput(client.operations, run, path, attempt)
    first = output.piece(offset)
    if first is None or first.size is None:
        tail = output.stored_tail()
        wrote_nothing = first and not tail and not output.tail_was_dropped()  # Such a job has no file.
        headers = {} if wrote_nothing else {"Jobnet-Output": "tail"}
        return Response(b"" if offset else tail, 200, headers, "text/plain")
    return download_of(output, offset, first)


@router.post("/runs/{run}/kill", **_answers_either(Done, KilledAll))
def kill(client: CallersClient, run: str, body: Kill | None = None) -> Json:
    """Kill a run, or one unit of it. With `all`, every live run of a name."""
    asked, orders = body or Kill(), client.operations.orders
    if asked.all and (asked.path or asked.seen):
        raise InputError("`all` kills whole runs. Leave out `path` and `seen`, or name one run.")
    return Json(orders.kill_all(run) if asked.all else orders.kill(run, asked.path, asked.seen))


@router.post("/runs/{run}/rerun", **answers(Done))
def rerun(client: CallersClient, request: Request, run: str, body: Rerun | None = None) -> Json:
    """Run again what failed, was killed or was skipped. With `paths`, those units and all after them.

    `latest` and `set` correct its definition, and `set` needs the token itself. It is refused if it would repeat more
    than `most_repeats` jobs that had succeeded.
    """
    asked = body or Rerun()
    return Json(client.operations.orders.rerun(run, *asked.arguments(request), asked.most_repeats))


@router.post("/runs/{run}/rerun-preview", **answers(RerunPreview))
def preview_rerun(client: CallersClient, request: Request, run: str, body: RerunChoice | None = None) -> Json:
    """How many jobs that rerun would run, and how many of those had succeeded. Nothing is changed."""
    return Json(client.operations.orders.preview_rerun(run, *(body or RerunChoice()).arguments(request)))


@router.post("/runs/{run}/rerun-from", **answers(Done), **takes_a_jobnet())
def rerun_from(
    client: CallersClient,
    run: str,
    jobnet: PostedJobnet,
    path: Annotated[list[str] | None, Query(description="May be repeated.")] = None,
    all: bool = False,
    force: bool = False,
) -> Json:
    """Rerun with the jobnet file in the body as the corrected definition."""
    changes = Changes(plan=jobnet.plan, variables=jobnet.overrides)
    return Json(client.operations.orders.rerun(run, tuple(path or ()), all, force, changes))


@router.post("/runs/{run}/mark", **answers(Done))
def mark(client: CallersClient, run: str, body: Mark) -> Json:
    """Settle an ended or lost job as you found it."""
    return Json(client.operations.orders.mark(run, body.path, body.state, body.note, body.seen))


@router.post("/runs/{run}/hold", **answers(Done))
def hold(client: CallersClient, run: str, body: Target | None = None) -> Json:
    """Keep a pending unit or run back. A `NAME@DATE` need not have started."""
    asked = body or Target()
    return Json(client.operations.orders.hold(run, asked.path, asked.seen))


@router.post("/runs/{run}/skip", **answers(Done))
def skip(client: CallersClient, run: str, body: Skip | None = None) -> Json:
    """Go on without a unit or run that has not started. A `NAME@DATE` need not have a run yet."""
    asked = body or Skip()
    return Json(client.operations.orders.skip(run, asked.path, asked.note, asked.seen))


@router.post("/runs/{run}/release", **answers(Done))
def release(client: CallersClient, run: str, body: Target | None = None) -> Json:
    """Let a held unit or run go, or take back a skip."""
    asked = body or Target()
    return Json(client.operations.orders.release(run, asked.path, asked.seen))


@router.post("/runs/{run}/priority", **answers(Done))
def priority(client: CallersClient, run: str, body: Priority) -> Json:
    """Change the priority of a unit's jobs, or the run's, that have not started."""
    return Json(client.operations.orders.priority(run, body.path, body.to))
