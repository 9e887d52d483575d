"""What must hold of a unit, worked out from records and plans alone."""

from collections import Counter

from jobnet.model.plan import includes
from jobnet.model.states import ENDED, ENDED_BADLY, ENDED_WELL, UNDER_WAY, State
from tests.manager.engine.random_jobnets import CLOCK_INSTANT


def upstream(unit):
    for earlier in unit.predecessors():
        yield earlier
        yield from upstream(earlier)


def jobs_in(unit):
    return [job for job in unit.walk() if job.kind == "job"]


def check_may_start(job):
    for unit in job.lineage():
        assert unit is job or (unit.record.state is State.RUNNING and not unit.record.pending_end_state)
        assert not unit.is_held(unit.record)
        assert not unit.record.skip
        assert unit.step.not_before_minute is None or job.run.engine.now >= CLOCK_INSTANT
        for earlier in upstream(unit):
            assert earlier.record.state in ENDED
            assert all(other.record.outcome is not State.LOST for other in jobs_in(earlier))
    check_condition(job)


def check_condition(unit):
    ends = [earlier.record for earlier in unit.predecessors()]
    if unit.when == "failed":
        assert any(end.state in ENDED_BADLY for end in ends)
    elif unit.when != "always":
        assert all(end.state in ENDED_WELL for end in ends)
        assert unit.when != "exit_code" or includes(unit.step.when_codes, ends[0].exit_code)


def check_outputs(job, sent):
    writers = [w for unit in job.lineage() for other in upstream(unit) for w in jobs_in(other) if w.record.outputs]
    last = max(writers, key=list(job.run.root.walk()).index, default=None)
    assert sent.wait_file or sent.env.get("FROM") == (last and last.record.outputs["FROM"])


def check_copies(group, lists):
    """`lists` has what each attempt wrote. A `for_each` starts with exactly the items of its source's last one."""
    source = next(
        job
        for unit in group.lineage()
        for other in upstream(unit)
        for job in jobs_in(other)
        if group.step.items_from in job.step.outputs
    )
    assert [copy.item for copy in group.children] == lists[source.attempt]


def check_clock_deadline(unit, is_at_rest):
    record, run = unit.record, unit.run
    assert run.record.late or not record.overdue
    if unit.step.deadline_minute is None or unit.is_copy:
        return
    has_passed = run.engine.now >= CLOCK_INSTANT
    assert has_passed or not record.overdue
    counts = max(run.record.rerun_at, run.record.submitted_at * run.record.backfill) < CLOCK_INSTANT
    if is_at_rest and has_passed and counts and record.state not in ENDED:
        assert record.overdue or any(outer.record.skip for outer in unit.lineage())


def check_group(group):
    states = [child.record.state for child in group.children]
    assert (group.record.counts or {}) == Counter(
        job.record.state for job in jobs_in(group) if job.record.state is not State.PENDING
    )
    assert group.job_count(group.record) == len(jobs_in(group))
    assert not group.max_parallel or sum(state in UNDER_WAY for state in states) <= group.max_parallel
    if group.record.state in ENDED and not group.run.record.reopening:
        assert ENDED.issuperset(states)
        if group.record.state is State.BYPASSED:  # It did not run, whatever a mark or an earlier go says of its jobs.
            assert State.LOST not in {child.record.outcome for child in group.children}
        elif group.record.state in ENDED_WELL:
            assert not {State.LOST, *ENDED_BADLY} & {child.record.outcome for child in group.children}
