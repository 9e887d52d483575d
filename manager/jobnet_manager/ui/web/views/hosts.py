"""The list of hosts, one host, and the line for a host group or a resource."""

from collections import Counter
from typing import Literal

from jobnet.client import Client, HostStatus
from jobnet.model.messages import Refusal
from jobnet.model.states import UNDER_WAY, State
from jobnet_manager.ui.web.views import PAGE_SIZE, Shown, paged, states_named

_REFUSALS_A_PAGE = 10
_LATELY_MS = 86_400_000


def all_hosts(client: Client, name: str, page: int, refusals_page: int) -> Shown:
    """Hosts that are offline, in trouble or have a warning come first, so that one among a thousand is seen."""
    everyone, wanted, recent = client.hosts(), name.strip().lower(), client.operations.hosts.recent_refusals
    hosts = paged(sorted((host for host in everyone if wanted in host.host), key=_is_fine), page)
    refused, is_first_look = _refusal_counts(client), not wanted and page == 1
    own = [refusal for host in hosts.rows if refused[host.host, ""] for refusal in recent(host.host)]
    return "hosts.html", {
        "everyone": everyone,
        "hosts": hosts,
        "groups": client.groups() if is_first_look else [],
        "resources": client.operations.shared_lines.resources() if is_first_look else [],
        "name": name,
        "refused": refused,
        "refused_lately": _refused_lately(client, own),
        "refusals": paged([] if wanted else recent(), refusals_page, _REFUSALS_A_PAGE),
    }


def one_host(client: Client, name: str, state: str, page: int, refusals_page: int) -> Shown:
    """With no state chosen, it lists the jobs that are there now. While it is offline, a lost one may be."""
    host = client.host(name)
    present = UNDER_WAY if host.online else UNDER_WAY | {State.LOST}
    jobs = client.jobs(host=host.host, state=states_named(state) if state else present, limit=page * PAGE_SIZE + 1)
    refusals = client.operations.hosts.recent_refusals(host.host)
    return "host.html", {
        "host": host,
        "groups": [group.group for group in client.groups() if host.host in group.members],
        "state": state,
        "is_limited": client.operations.caller.is_limited,
        "jobs": paged(jobs, page),
        "refused": _refusal_counts(client),
        "refused_lately": _refused_lately(client, refusals),
        "refusals": paged(refusals, refusals_page, _REFUSALS_A_PAGE),
        "refusals_kept": len(refusals),
    }


def line(client: Client, kind: Literal["group", "resource"], name: str, holders_page: int, waiters_page: int) -> Shown:
    lines, most = client.operations.shared_lines, max(holders_page, waiters_page) * PAGE_SIZE + 1
    found = lines.of_group(name, most) if kind == "group" else lines.of_resource(name, most)
    return "line.html", {
        "kind": kind,
        "name": name,
        "group": next((own for own in client.groups() if own.group == name), None) if kind == "group" else None,
        "line": found,
        "holders": paged(enumerate(found.holders, 1), holders_page),
        "waiters": paged(enumerate(found.waiters, 1), waiters_page),
    }


def _is_fine(host: HostStatus) -> bool:
    return host.online and not host.trouble and not host.warning


def _refusal_counts(client: Client) -> Counter[tuple[str, str]]:
    """By host and class. The whole host's are under no class."""
    refused = Counter[tuple[str, str]]()
    for (host, class_name, _), count in client.operations.hosts.refusal_counts():
        refused.update({(host, class_name): count, (host, ""): count})  # One key, if it had no class.
    return refused


def _refused_lately(client: Client, refusals: list[Refusal]) -> set[tuple[str, str]]:
    since = client.operations.cluster.time() - _LATELY_MS
    return {(refusal.host, name) for refusal in refusals if refusal.at > since for name in (refusal.class_name, "")}
