"""The cluster's own health."""

from jobnet.client import Client
from jobnet_manager.ui.health import facts
from jobnet_manager.ui.web.views import Shown


def health(client: Client) -> Shown:
    report = client.health()
    return "health.html", {"health": report, "facts": facts(report)}
