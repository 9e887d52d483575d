"""Looking after the cluster as a whole."""

from fastapi import APIRouter

from jobnet.client import Health
from jobnet.client.arguments import duration_ms
from jobnet.errors import InputError
from jobnet_manager.ui.web.api.common import Body, CallersClient, Json, Outcome, answers
from jobnet_manager.ui.web.api.runs import Seen

router = APIRouter(prefix="/api", tags=["cluster"])


class Resume(Body):
    seen: Seen = ""


class Purge(Body):
    runs: list[str] = []
    older_than: str | None = None
    seen: Seen = ""


@router.get("/health", **answers(Health))
def cluster_health(client: CallersClient) -> Json:
    """What needs a person. The status is 200 whether or not anything does: look at `ok`."""
    return Json(client.health())


@router.post("/pause", **answers(Outcome))
def pause(client: CallersClient) -> Json:
    """Start no job and fire no tick anywhere, until resumed."""
    return Json(Outcome(client.pause()))


@router.post("/resume", **answers(Outcome))
def resume(client: CallersClient, body: Resume | None = None) -> Json:
    """Let a paused cluster go on."""
    return Json(Outcome(client.operations.cluster.resume(body.seen if body else "")))


@router.post("/purge", **answers(Outcome))
def purge(client: CallersClient, body: Purge) -> Json:
    """Delete ended runs now: those in `runs`, or those that ended at least `older_than` ago, such as `7d`."""
    if not body.runs and body.older_than is None:
        raise InputError("Say which runs to purge, with `runs` or `older_than`.")
    age_ms = None if body.older_than is None else duration_ms(body.older_than, "`older_than`")
    return Json(Outcome(client.operations.purges.purge(body.runs, age_ms, body.seen)))
