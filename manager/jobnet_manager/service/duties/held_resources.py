"""Finding the resources that lost jobs keep full. A lost job holds its resource for as long as it may be running."""

from jobnet.broker.manager.commit import Commit
from jobnet.model.diagnosis import RELEASE_A_LOST_JOB
from jobnet.text import quoted
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.found_problems import replace_problems
from jobnet_manager.service.duties.pacing import every


@every(5000)
def check_held_resources(context: Context, now: int) -> Commit:
    found = {}
    for run in context.engine.runs.values():
        for name, resource in run.engine.resources.items() if run.lost_jobs else ():
            if len(resource.holders) >= resource.size and (lost := resource.holders & run.lost_jobs):
                found[f"{name}:{run.record.id}"] = (
                    f"Resource {quoted(name)} is full, and held by the lost job {min(job.path for job in lost)} of run "
                    f"{run.record.id} ({run.record.name}), which may still be running. {RELEASE_A_LOST_JOB}"
                )
    return replace_problems(context.broker, "resource_held", found)
