"""The page of the audit trail."""

from fastapi import APIRouter, Request, Response

from jobnet.client import Client
from jobnet.client.arguments import duration_ms
from jobnet_manager.ui.web.live import PageNumber, live
from jobnet_manager.ui.web.views import PAGE_SIZE, Shown, paged

router = APIRouter(include_in_schema=False)


@router.get("/audit")
async def audit(request: Request, by: str = "", since: str = "", page: PageNumber = 1) -> Response:
    def view(client: Client) -> Shown:
        within_ms = duration_ms(since, "The filter") if since else None
        trail = client.operations.audit.find(within_ms, by.strip() or None, page * PAGE_SIZE + 1)
        shown = {"entries": paged(trail.entries, page), "whole_since": trail.whole_since}
        return "audit.html", shown | {"filters": {"by": by, "since": since}}

    return await live(request, view)
