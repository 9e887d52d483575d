"""The plan of a business date."""

from typing import Annotated

from fastapi import APIRouter, Query

from jobnet_manager.tools.planning import DatePlan, plan_date
from jobnet_manager.tools.simulation.lists import parse_counts
from jobnet_manager.ui.web.api.common import CallersClient, Json, answers

router = APIRouter(prefix="/api", tags=["schedules"])


@router.get("/plan", **answers(DatePlan))
def plan(
    client: CallersClient,
    date: Annotated[str | None, Query(description="Default: last night's until noon, then tonight's.")] = None,
    items: Annotated[list[str] | None, Query(description="How many items a list has, as in FILES=200.")] = None,
) -> Json:
    """A business date across all schedules: what has run, what is live, and when the rest will start and end."""
    return Json(plan_date(client, date, parse_counts(items or ())))
