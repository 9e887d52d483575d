"""Schedules, and the channels that notices go to."""

import datetime

from fastapi import APIRouter, Request

from jobnet.client.schedule_status import ScheduleStatus
from jobnet.errors import InputError
from jobnet_manager.ui.web.api.common import Caller, Json, Outcome, PostedJobnet, answers, takes_a_jobnet
from jobnet_manager.ui.web.api.runs import Started

router = APIRouter(prefix="/api", tags=["schedules"])


@router.get("/schedules", **answers(list[ScheduleStatus]))
def schedules(client: Caller) -> Json:
    return Json(client.operations.schedules.all(misses=10))


@router.post("/schedules", **answers(ScheduleStatus), **takes_a_jobnet())
def add_schedule(request: Request, client: Caller, jobnet: PostedJobnet) -> Json:
    """Store the jobnet file in the body, in place of any schedule of its name."""
    if not jobnet.rule:
        raise InputError('This jobnet has no `schedule`. Add one, like `{cron: "30 2 * * *", timezone: Asia/Tokyo}`.')
    if not jobnet.file.name and "name" not in request.query_params:
        raise InputError("A schedule replaces any other of its name, so it needs one. Add a `name`.")
    return Json(client.operations.schedules.add(jobnet.plan, jobnet.rule))


@router.get("/schedules/{name}", **answers(ScheduleStatus))
def schedule(client: Caller, name: str) -> Json:
    """One schedule, with its next runs and its misses."""
    return Json(client.operations.schedules.get(name))


@router.delete("/schedules/{name}", **answers(Outcome))
def remove_schedule(client: Caller, name: str) -> Json:
    """Its runs stay."""
    client.operations.schedules.remove(name)
    return Json(Outcome(f"Removed the schedule {name}."))


@router.post("/schedules/{name}/run", **answers(Started))
def run_schedule(client: Caller, name: str, date: datetime.date | None = None) -> Json:
    """Start an extra run now."""
    return Json(Started(client.operations.schedules.run(name, date=date)))


@router.post("/schedules/{name}/pause", **answers(ScheduleStatus))
def pause_schedule(client: Caller, name: str) -> Json:
    """Its ticks are recorded as missed until it is resumed."""
    return Json(client.operations.schedules.pause(name))


@router.post("/schedules/{name}/resume", **answers(ScheduleStatus))
def resume_schedule(client: Caller, name: str) -> Json:
    return Json(client.operations.schedules.resume(name))


@router.post("/channels/{channel}/test", **answers(Outcome))
def test_channel(client: Caller, channel: str) -> Json:
    """Send a test notice, and wait to hear how it went."""
    return Json(Outcome(client.operations.cluster.send_test_notice(channel)))
