"""What the pages of a run, a group and a job all show at their head."""

from contextlib import suppress
from functools import partial
from typing import Any

from jobnet.client import Client, RunSummary, Snapshot
from jobnet.client.causes import waits_for_a_rerun
from jobnet.errors import InputError
from jobnet.model.nodes import Node
from jobnet.model.priorities import priority_of


def about_unit(client: Client, snapshot: Snapshot, node: Node) -> dict[str, Any]:
    return {
        "snapshot": snapshot,
        "run": RunSummary.of(snapshot.run),
        "node": node,
        "record": snapshot.record(node),
        "priority": priority_of(node, snapshot.run.priorities),
        "stored_version": _stored_version(client, snapshot),
        "waits_for_a_rerun": partial(waits_for_a_rerun, snapshot),
    }


def _stored_version(client: Client, snapshot: Snapshot) -> int:
    """That of the schedule which the run came from. 0 if it came from none, or that is gone."""
    if snapshot.run.version:
        with suppress(InputError):
            return client.operations.schedules.get(snapshot.run.name, upcoming=0, misses=0).version
    return 0
