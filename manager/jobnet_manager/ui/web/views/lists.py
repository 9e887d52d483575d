"""The lists of hosts, runs and schedules."""

from collections import Counter

from jobnet.client import Client, HostStatus
from jobnet_manager.ui.web.views import Shown, paged

_MOST_REFUSALS = 10
_LATELY_MS = 86_400_000


def hosts(client: Client, name: str, page: int) -> Shown:
    """Hosts that are offline, in trouble or have a warning come first, so that one among a thousand is seen."""
    everyone, stored, wanted = client.hosts(), client.operations.hosts, name.strip().lower()
    refused = Counter[tuple[str, str]]()
    for (host, class_name, _), count in stored.refusal_counts():
        refused.update({(host, class_name): count, (host, ""): count})  # One key, if it had no class.
    recent = [refusal for refusal in stored.recent_refusals() if wanted in refusal.host]
    since = client.operations.cluster.time() - _LATELY_MS
    return "hosts.html", {
        "everyone": everyone,
        "hosts": paged(sorted((host for host in everyone if wanted in host.host), key=_is_fine), page),
        "groups": client.groups(),
        "name": name,
        "refused": refused,
        "refused_lately": {(r.host, name) for r in recent if r.at > since for name in (r.class_name, "")},
        "refusals": sorted(recent, key=lambda refusal: -refusal.at)[:_MOST_REFUSALS],
    }


def _is_fine(host: HostStatus) -> bool:
    return host.online and not host.trouble and not host.warning


def schedules(client: Client, page: int) -> Shown:
    return "schedules.html", {"schedules": paged(client.operations.schedules.all(upcoming=3, misses=3), page)}
