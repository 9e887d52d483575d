"""The pages of hosts, of the lines for host groups and resources, and of the cluster's health."""

from functools import partial

from fastapi import APIRouter, Request, Response

from jobnet_manager.ui.web.live import PageNumber, live
from jobnet_manager.ui.web.views import health, hosts

router = APIRouter(include_in_schema=False)


@router.get("/hosts")
async def all_hosts(request: Request, name: str = "", page: PageNumber = 1, refusals: PageNumber = 1) -> Response:
    return await live(request, partial(hosts.all_hosts, name=name, page=page, refusals_page=refusals))


@router.get("/hosts/{host}")
async def one_host(
    request: Request, host: str, state: str = "", page: PageNumber = 1, refusals: PageNumber = 1
) -> Response:
    return await live(request, partial(hosts.one_host, name=host, state=state, page=page, refusals_page=refusals))


@router.get("/hosts/lines/group")
async def group_line(request: Request, name: str, holders: PageNumber = 1, waiters: PageNumber = 1) -> Response:
    return await live(request, lambda client: hosts.line(client, "group", name, holders, waiters))


@router.get("/hosts/lines/resource")
async def resource_line(request: Request, name: str, holders: PageNumber = 1, waiters: PageNumber = 1) -> Response:
    return await live(request, lambda client: hosts.line(client, "resource", name, holders, waiters))


@router.get("/health")
async def cluster_health(request: Request) -> Response:
    return await live(request, health.health)
