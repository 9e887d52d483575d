"""The list of schedules."""

from jobnet.client import Client
from jobnet_manager.ui.web.views import Shown, paged


def schedules(client: Client, page: int) -> Shown:
    return "schedules.html", {"schedules": paged(client.operations.schedules.all(upcoming=3, misses=3), page)}
