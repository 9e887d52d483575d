"""Finding the resources that lost jobs keep full."""

from jobnet.broker.manager.commit import Commit
from jobnet.model.diagnosis import RELEASE_A_LOST_JOB
from jobnet.text import quoted
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.found_problems import replace_problems
from jobnet_manager.service.duties.pacing import every

_RELEASE_BY_HAND = "Look on its host, and then `jobnet mark` or rerun the job."


@every(5000)
def check_held_resources(context: Context, now: int) -> Commit:
    found = {}
    for name, resource in context.engine.resources.items():
        lost = [job for job in resource.holders if job.record.is_lost_with_its_place]
        if len(resource.holders) < resource.size:
            continue
        for job in sorted(lost, key=lambda job: job.path, reverse=True):  # The first by path stands for its run.
            run, fix = job.run.record, RELEASE_A_LOST_JOB if job.record.may_still_run else _RELEASE_BY_HAND
            found[f"{name}:{run.id}"] = (
                f"Resource {quoted(name)} is full, and held by the lost job {job.path} of run {run.id} ({run.name}), "
                f"which may still be running. {fix}"
            )
    return replace_problems(context.broker, "resource_held", found)
