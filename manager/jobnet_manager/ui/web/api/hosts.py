"""Watching and steering hosts."""

from fastapi import APIRouter
from pydantic import Field

from jobnet.client import GroupStatus, HostStatus
from jobnet.errors import InputError
from jobnet.model.admission import Limits
from jobnet_manager.ui.web.api.common import Body, CallersClient, Json, Outcome, answers

router = APIRouter(prefix="/api", tags=["hosts"])


class Limit(Body):
    class_name: str | None = Field(None, alias="class")
    max_running: int | None = None
    max_waiting: int | None = None
    reset: bool = False
    pin: bool = Field(True, description="If false, a limit that has the given value already is not overridden.")


@router.get("/hosts", **answers(list[HostStatus]))
def hosts(client: CallersClient) -> Json:
    """Hosts and their classes, against their limits."""
    return Json(client.hosts())


@router.get("/groups", **answers(list[GroupStatus]))
def groups(client: CallersClient) -> Json:
    """Host groups, each with how its members stand."""
    return Json(client.groups())


@router.get("/hosts/{host}", **answers(HostStatus))
def host(client: CallersClient, host: str) -> Json:
    return Json(client.host(host))


@router.post("/hosts/{host}/limit", **answers(HostStatus))
def limit(client: CallersClient, host: str, body: Limit) -> Json:
    """Change a host's or a class's limits at once, or `reset` them to the agent's file."""
    if body.reset == (body.max_running is not None or body.max_waiting is not None):
        raise InputError("Give a new max_running or max_waiting, or else `reset` alone.")
    limits = Limits(body.max_running, body.max_waiting)
    return Json(client.operations.hosts.limit(host, body.class_name, limits, body.reset, body.pin))


@router.post("/hosts/{host}/drain", **answers(HostStatus))
def drain(client: CallersClient, host: str) -> Json:
    """Stop a host from starting jobs, for maintenance."""
    return Json(client.drain(host))


@router.post("/hosts/{host}/undrain", **answers(HostStatus))
def undrain(client: CallersClient, host: str) -> Json:
    """Let a drained host start jobs again."""
    return Json(client.undrain(host))


@router.post("/hosts/{host}/retire", **answers(Outcome))
def retire(client: CallersClient, host: str) -> Json:
    """Forget an offline host and its login. Its unstarted jobs fail to start."""
    return Json(Outcome(client.retire(host)))
