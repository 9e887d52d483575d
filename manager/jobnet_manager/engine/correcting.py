"""Giving a run a corrected plan, as a rerun begins."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from jobnet.errors import InputError
from jobnet.model.corrections import require_same_units
from jobnet.model.plan import Plan, Step
from jobnet.model.states import UNDER_WAY, State
from jobnet_manager.engine.moves import release_shares
from jobnet_manager.engine.state import Cache, Run, Unit


def check(run: Run, corrected: Plan, forced: Collection[Unit]) -> None:
    """An attempt that is under way goes on as it was sent, so what it holds and how it is judged must not change."""
    require_same_units(run.plan, corrected)
    for job, new in _changed_jobs(run, corrected):
        if job.record.state in UNDER_WAY and (key := _changed_key(job.step, new)):
            raise InputError(
                f"{job.path} is still {job.record.state}, and the corrected definition changes its `{key}`. "
                "Wait for it, or end it with `jobnet kill`."
            )
        if job.record.state is State.LOST and job.step.uses != new.uses and job not in forced:
            raise InputError(
                f"{job.path} is lost and may still be running, and the corrected definition changes its `uses`. "
                "Mark it, or name it with --force."
            )


def _changed_key(old: Step, new: Step) -> str | None:
    def by_key(step: Step) -> dict[str, object]:
        return {
            "wait_for": (
                step.wait_file,
                step.wait_glob,
                step.wait_new,
                step.settle_ms,
                step.wait_jobnet,
                step.awaited_dates,
            ),
            "uses": step.uses,
            "exit_codes": (step.success_codes, step.warning),
            "outputs": set(step.outputs),
        }

    now = by_key(new)
    return next((key for key, value in by_key(old).items() if value != now[key]), None)


@contextmanager
def on_trial(run: Run, corrected: Plan) -> Iterator[None]:
    """Within the block, the run can be asked questions as if it had the corrected plan. Nothing may be changed."""
    own = run.plan
    _set_plan(run, corrected)
    try:
        yield
    finally:
        _set_plan(run, own)


def adopt(run: Run, corrected: Plan) -> None:
    """The rerun that follows derives the counters afresh. Only what runs share has to be put right here."""
    backlog, changed = run.engine.backlog, list(_changed_jobs(run, corrected))
    sent = [(job, job.record.host) for job, _ in changed if job.record.host and job.record.state in UNDER_WAY]
    for job, new in changed:
        if job.step.uses != new.uses:
            if resource := job.resource:
                resource.holders.discard(job)
            release_shares(job)
    for job, host in sent:
        backlog.remove(job, host)
    _set_plan(run, corrected)
    for job, host in sent:
        backlog.add(job, host)


def _set_plan(run: Run, plan: Plan) -> None:
    for unit, step in _with_steps(run, plan):
        unit.step = step
    run.set_plan(plan)
    run.cache = Cache()


def _changed_jobs(run: Run, corrected: Plan) -> Iterator[tuple[Unit, Step]]:
    return ((unit, step) for unit, step in _with_steps(run, corrected) if unit.kind == "job" and unit.step != step)


def _with_steps(run: Run, plan: Plan) -> Iterator[tuple[Unit, Step]]:
    """Each unit, with the step that it has in another plan."""
    steps = {id(own): other for own, other in zip(run.plan.root.walk(), plan.root.walk(), strict=True)}
    return ((unit, steps[id(unit.step)]) for unit in run.units)
