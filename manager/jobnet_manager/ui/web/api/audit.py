"""The audit trail."""

from typing import Annotated

from fastapi import APIRouter, Query

from jobnet.client import AuditEntry
from jobnet_manager.ui.web.api.common import CallersClient, Json, answers

router = APIRouter(prefix="/api", tags=["cluster"])


@router.get("/audit", **answers(list[AuditEntry]))
def audit(
    client: CallersClient,
    since: Annotated[str | None, Query(description="A duration, such as 7d.")] = None,
    by: str | None = None,
    limit: Annotated[int | None, Query(ge=1)] = None,
) -> Json:
    """Who changed what, and who was refused, newest first."""
    return Json(client.audit(since=since, by=by, limit=limit))
