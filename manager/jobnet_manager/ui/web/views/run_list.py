"""The list of runs."""

from typing import NamedTuple

from jobnet.client import Client, RunFilter
from jobnet.client.arguments import business_date
from jobnet_manager.ui.web.views import PAGE_SIZE, Shown, paged, states_named


class Filters(NamedTuple):
    """As they stand in the address. An empty one lets every run through."""

    name: str
    jobnet: str
    state: str
    date: str
    project: str

    def parsed(self) -> RunFilter:
        day = business_date(self.date or None, "The filter")
        return RunFilter(
            name=self.jobnet or None,
            states=None if self.state in ("", "wrong") else states_named(self.state),
            date=day.isoformat() if day else None,
            search=self.name.strip(),
            wrong=self.state == "wrong",
            project=self.project.strip() or None,
        )


def runs(client: Client, filters: Filters, page: int) -> Shown:
    stored = client.operations.runs
    shown = paged(stored.find(filters.parsed(), page * PAGE_SIZE + 1), page)
    return "runs.html", {
        "runs": shown,
        "held": stored.held(shown.rows),
        "offline": stored.on_offline_hosts([run.id for run in shown.rows if not run.has_ended]),
        "filters": filters._asdict(),
    }
