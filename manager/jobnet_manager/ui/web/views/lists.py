"""The lists of hosts, runs and schedules."""

from collections import Counter

from jobnet.broker.stores.hosts import Hosts
from jobnet.broker.stores.runs import Runs
from jobnet.client import Client, RunSummary
from jobnet.client.schedules import Schedules
from jobnet_manager.ui.web.views import Shown, paged, states_named

_MOST_REFUSALS = 10
_LATELY_MS = 86_400_000


def hosts(client: Client, name: str, page: int) -> Shown:
    """Offline hosts come first, so that one among a thousand is seen."""
    everyone, stored, wanted = client.hosts(), Hosts(client.broker), name.strip().lower()
    refused = Counter[tuple[str, str]]()
    for (host, class_name, _), count in stored.refusal_counts().items():
        refused.update({(host, class_name): count, (host, ""): count})  # One key, if it had no class.
    recent = [refusal for refusal in stored.recent_refusals() if wanted in refusal.host]
    since = client.broker.time() - _LATELY_MS
    return "hosts.html", {
        "everyone": everyone,
        "hosts": paged(sorted((host for host in everyone if wanted in host.host), key=lambda host: host.online), page),
        "name": name,
        "refused": refused,
        "refused_lately": {(r.host, name) for r in recent if r.at > since for name in (r.class_name, "")},
        "refusals": sorted(recent, key=lambda refusal: -refusal.at)[:_MOST_REFUSALS],
    }


def runs(client: Client, name: str, state: str, date: str, page: int) -> Shown:
    """A live run in which a job has already failed counts as gone wrong."""
    states, wanted = states_named(state), name.strip().casefold()
    matching = (
        RunSummary.of(record)
        for record in Runs(client.broker).newest_first()
        if (record.state in states or (state == "wrong" and any(map(record.counts.get, states))))
        and (wanted in record.name.casefold() or wanted == record.id)
        and date in ("", record.date)
    )
    return "runs.html", {"runs": paged(matching, page), "filters": {"name": name, "state": state, "date": date}}


def schedules(client: Client, page: int) -> Shown:
    return "schedules.html", {"schedules": paged(Schedules(client).all(upcoming=3, misses=3), page)}
