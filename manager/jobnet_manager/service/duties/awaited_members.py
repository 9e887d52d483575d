"""Finding the host groups whose jobs wait for a member that has not been heard since a break of the broker."""

from jobnet.broker.manager.commit import Commit
from jobnet.model.breaks import about_awaited_members
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.found_problems import replace_problems
from jobnet_manager.service.duties.pacing import every


@every(2000)
def check_awaited_members(context: Context, now: int) -> Commit:
    engine, found = context.engine, {}
    for group, run in {job.record.host_group or "": job.run.record for job in engine.jobs_in_doubt()}.items():
        if awaited := context.breaks.awaited_members(run, engine.host_groups.positions.get(group, ())):
            found[group] = about_awaited_members(group, awaited)
    return replace_problems(context.broker, "member_unheard", found)
