"""The demo's closing table: what each job asked for, and where it went."""

from rich.text import Text

from jobnet.client import RunStatus
from jobnet.model.nodes import Node
from jobnet.model.placement import Placement
from jobnet.model.plan import Plan
from jobnet_manager.ui.terminal.screen import columns


def resolution_lines(plan: Plan, run: RunStatus) -> list[Text]:
    rows = []
    for node in Node(plan.root).walk():
        if node.kind == "job" and not node.is_copy:
            job = run.job(node.path)
            where = Placement.of(job.host, job.class_name)
            rows.append([node.path, node.step.exec_agent or "(none)", str(where), node.step.description])
    return [Text(), *columns(["JOB", "EXEC_AGENT", "RAN ON", ""], rows)]
