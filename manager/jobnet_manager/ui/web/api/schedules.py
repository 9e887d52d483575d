"""Schedules, and the channels that notices go to."""

import datetime
from itertools import groupby
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from pydantic import Field

from jobnet.client.backfills import DatedRun, LeftOut
from jobnet.client.deploy_status import DeployReport, ScheduleVersion
from jobnet.client.deploying import deploy_jobnets
from jobnet.client.schedule_status import FileStatus, ResumedSchedule, ScheduleStatus
from jobnet.errors import InputError
from jobnet.files.folder import parse_folder
from jobnet.model.deploys import Deploy, GitCommit
from jobnet_manager.ui.assignments import variables
from jobnet_manager.ui.web.api.common import (
    MOST_FILE_BYTES,
    Assignments,
    Body,
    CallersClient,
    Json,
    Outcome,
    PostedJobnet,
    Project,
    answers,
    require_the_token,
    takes_a_jobnet,
)
from jobnet_manager.ui.web.api.runs import Started

router = APIRouter(prefix="/api", tags=["schedules"])
Unset = Annotated[list[str] | None, Query(description="A variable whose stored value may be dropped.")]


class Folder(Body):
    files: dict[str, str] = Field(description="Each file's text, by its path in the folder.")
    commit: str | None = Field(None, pattern="^[0-9a-f]{7,64}$", description="The git commit that they are from.")
    dirty: bool = Field(False, description="They are not all as that commit has them.")


_TAKES_A_FOLDER: dict[str, Any] = {"max_body_size": MOST_FILE_BYTES, "dependencies": [Depends(require_the_token)]}


@router.post("/deploy", **answers(DeployReport) | _TAKES_A_FOLDER)
def deploy(
    client: CallersClient,
    folder: Folder,
    project: Project = None,
    assignments: Assignments = None,
    unset: Unset = None,
    prune: bool = False,
    dry_run: bool = False,
) -> Json:
    """Store all the jobnets of the folder in the body, or none. They can read only the files that come with them."""
    files = {path: text.encode(errors="surrogatepass") for path, text in folder.files.items()}
    jobnets = parse_folder(files, variables(assignments, "`set`"))
    commit = GitCommit(folder.commit, folder.dirty) if folder.commit else None
    request = Deploy([], project, tuple(unset or ()), prune, dry_run, commit)
    return Json(deploy_jobnets(client.operations, jobnets, request))


@router.get("/schedules", **answers(list[ScheduleStatus]))
def schedules(client: CallersClient) -> Json:
    return Json(client.operations.schedules.all(misses=10))


@router.post("/schedules", **answers(ScheduleStatus), **takes_a_jobnet())
def add_schedule(
    request: Request, client: CallersClient, jobnet: PostedJobnet, project: Project = None, unset: Unset = None
) -> Json:
    """Deploy the one jobnet file in the body."""
    if not jobnet.file.name and "name" not in request.query_params:
        raise InputError("A schedule replaces any other of its name, so it needs one. Add a `name`.")
    deploy_jobnets(client.operations, [jobnet], Deploy([], project, tuple(unset or ())))
    return Json(client.operations.schedules.get(jobnet.plan.name))


@router.get("/schedules/{name}", **answers(ScheduleStatus))
def schedule(client: CallersClient, name: str) -> Json:
    """One schedule, with its next runs and its misses."""
    return Json(client.operations.schedules.get(name))


@router.get("/schedules/{name}/source", **answers(ScheduleVersion))
def schedule_source(client: CallersClient, name: str, version: int | None = None) -> Json:
    """The source and variables of the newest version, or of this one, and who deployed each when."""
    return Json(client.operations.deploys.show(name, version))


@router.get("/schedules/{name}/why", **answers(FileStatus))
def why_file(client: CallersClient, name: str, path: str) -> Json:
    """Which run a file has started, or why it has started none."""
    return Json(client.operations.schedules.why(name, path))


@router.delete("/schedules/{name}", **answers(Outcome))
def remove_schedule(client: CallersClient, name: str) -> Json:
    """Its runs stay."""
    client.operations.schedules.remove(name)
    return Json(Outcome(f"Removed the schedule {name}."))


@router.post("/schedules/{name}/run", **answers(Started | list[DatedRun]))
def run_schedule(
    client: CallersClient,
    name: str,
    date: datetime.date | None = None,
    instead: bool = False,
    again: bool = False,
    file: Annotated[str | None, Query(description="For a schedule that starts on files: a path on its host.")] = None,
    first: Annotated[datetime.date | None, Query(alias="from")] = None,
    last: Annotated[datetime.date | None, Query(alias="to")] = None,
) -> Json:
    """Start a run now. With `from` and `to`, backfill those dates, and answer with a list.

    The header `Jobnet-Left-Out` then names any dates that were left out, like `2027-03-01..2027-03-05, 2027-03-08`.
    """
    if not first and not last:
        return Json(Started(client.operations.dates.run(name, date, instead, again, file)))
    if not first or not last or date or instead or again or file:
        raise InputError("A backfill takes both `from` and `to`, and none of `date`, `instead`, `again` and `file`.")
    done = client.operations.dates.backfill(name, first, last)
    return Json(done.started, headers={"Jobnet-Left-Out": _as_ranges(done.left_out)} if done.left_out else None)


def _as_ranges(left_out: list[LeftOut]) -> str:
    """A year of single dates would be more than a proxy takes in a header."""
    dates = enumerate(datetime.date.fromisoformat(one.date) for one in left_out)
    ranges = ([str(date) for _, date in days] for _, days in groupby(dates, lambda day: day[1].toordinal() - day[0]))
    return ", ".join(days[0] if len(days) == 1 else f"{days[0]}..{days[-1]}" for days in ranges)


@router.post("/schedules/{name}/pause", **answers(ScheduleStatus))
def pause_schedule(client: CallersClient, name: str) -> Json:
    """Its ticks are recorded as missed until it is resumed."""
    return Json(client.operations.schedules.pause(name))


@router.post("/schedules/{name}/resume", **answers(ResumedSchedule))
def resume_schedule(client: CallersClient, name: str) -> Json:
    return Json(client.operations.schedules.resume(name))


@router.post("/channels/{channel}/test", **answers(Outcome))
def test_channel(client: CallersClient, channel: str) -> Json:
    """Send a test notice, and wait to hear how it went."""
    return Json(Outcome(client.operations.cluster.send_test_notice(channel)))
