"""What hosts report of attempts, and what follows from an end: the job's state, or a retry."""

from collections.abc import Collection
from contextlib import suppress

from msgspec.structs import replace

from jobnet.model.conditions import how_it_ended, tells_of_an_attempt
from jobnet.model.messages import Ended, Event, Refusal, Running
from jobnet.model.plan import includes
from jobnet.model.records import PastAttempt, UnitRecord
from jobnet.model.states import ENDED_WELL, HOST_MOVES, WENT_WRONG, Reason, State
from jobnet.model.variables import output_value
from jobnet_manager.engine import deadlines, lists, wording
from jobnet_manager.engine.decisions import Tail
from jobnet_manager.engine.moves import announce, move, recount_lost, release_shares
from jobnet_manager.engine.state import Cache, Run, Unit

_STOPPED_BY_MANAGER = (Reason.HOST_UNREACHABLE, Reason.REQUESTED)
_PERHAPS_ELSEWHERE = "It never started on this host, but another member of its group may have run it."


def observe(job: Unit, host: str, event: Event, at: int) -> None:
    """An event for the attempt that is under way."""
    record = job.record
    if isinstance(event, Ended):
        is_handed_back = record.host_group is not None and _is_handed_back(event)
        note_ended(job, host, is_handed_back)
        if is_handed_back and record.pending_end_state:
            end_attempt(job, host, Ended(event.attempt, "killed", Reason.REQUESTED), at)
        elif is_handed_back:
            _return_to_line(job)
        elif predates_rerun(job, host, event, at):
            pass_over(job, record.attempt, host, event, at)
        else:
            end_attempt(job, host, event, at)
        return
    state = State.RUNNING if isinstance(event, Running) else State.WAITING
    # A host that cannot record a start hands the slot back. The attempt has had no process, and waits again.
    if state in HOST_MOVES[record.state] or (state is State.WAITING and job.step.command and not record.pid):
        record.started_at = at if state is State.RUNNING else None
        move(job, state)
        deadlines.watch(job, at)
    if isinstance(event, Running) and event.pid:
        record.pid = event.pid
        job.touch()


def note_ended(job: Unit, host: str, is_handed_back: bool = False) -> None:
    """The job's attempt is no longer under way on its host."""
    engine = job.run.engine
    engine.under_way[host].pop(job.attempt, None)
    engine.backlog.remove(job, host)
    if engine.host_groups.positions:
        engine.host_groups.note_end(job, host, is_handed_back, engine.now)


def _is_handed_back(event: Ended) -> bool:
    """For a job of a host group: whether its member did not take it, or was given up on with no process started."""
    return event.state == "failed_to_start" and event.reason in (Reason.HANDED_BACK, Reason.HOST_UNREACHABLE)


def _return_to_line(job: Unit) -> None:
    """The job keeps its age, its permit and its resource. Nothing has failed, so nothing is counted or told."""
    record = job.record
    record.awaits_member_since, record.queued_at = record.sent_at, record.sent_at if job.resource else None
    record.host = record.sent_at = record.started_at = record.awaited = None
    record.env_bytes = 0
    move(job, State.PENDING)
    # After a restore, jobs that really run may have been found in the places that it was given.
    if (job.resource and job.resource.is_overfull) or (job.parent and job.parent.is_overfull):
        release_shares(job)
    job.put_on_agenda()


def predates_rerun(job: Unit, host: str, event: Ended, at: int) -> bool:
    """Whether this is the result of an attempt that the broker had forgotten when the job's rerun was asked for."""
    breaks, asked_at = job.run.engine.doubts.breaks, job.record.rerun_at
    if not (asked_at and breaks.present_restore) or job.record.pending_end_state:
        return False
    # Only an unheard host cannot have run the rerun itself, so no other's result is judged by a narrow margin.
    return at - event.ago_ms < (min(asked_at, breaks.noticed_at) if breaks.is_heard(host) else asked_at)


def pass_over(job: Unit, number: int, host: str, event: Ended, at: int) -> None:
    """Put such a result in the history. The job still has to run, under the next number."""
    _add_result_to_history(job, UnitRecord(host=host, attempt=number), event, at)
    job.record.attempt = number
    reset(job)
    job.put_on_agenda()


def observe_late(job: Unit, number: int, host: str, event: Ended, at: int) -> None:
    """Show a result that comes after its attempt was given up on. Nothing follows from it until a rerun."""
    record = job.record
    lost_attempts = (record.lost_attempts or {}) | (record.retired_attempts or {})
    current = number == record.attempt and host == record.host
    was_lost = lost_attempts.get(number) == host and not (
        event.state == "lost" and event.reason is Reason.HOST_UNREACHABLE
    )
    # A broker restored from an older copy can withdraw an attempt that its host had already started.
    ran_after_all = current and event.pid and not record.pid and record.reason in _STOPPED_BY_MANAGER
    if not was_lost and not ran_after_all:
        return
    record.lost_attempts = _without(record.lost_attempts, [number])
    record.retired_attempts = _without(record.retired_attempts, [number])
    job.touch()
    if not (ran_after_all or (current and record.state is State.LOST)):
        _add_result_to_history(job, UnitRecord(host=host, attempt=number, reported_late=True), event, at)
        return
    group, doubts = record.host_group, job.run.engine.doubts
    if group and event.state == "failed_to_start" and doubts.may_have_started(job.run.record, group):
        event = Ended(event.attempt, "lost", Reason.PROCESS_GONE, _PERHAPS_ELSEWHERE)
    state = _fill_in(job, record, event, at)
    message = wording.ending(job, host, state, event)
    if state is not State.LOST:
        message = wording.late_result(message, counts_after_a_rerun=True)
    record.reported_late, job.lost_upstream = state is not State.LOST, job
    job.run.cache = Cache()
    move(job, state, event.reason, message)


def _add_result_to_history(job: Unit, result: UnitRecord, event: Ended, at: int) -> None:
    state = _fill_in(job, result, event, at)
    message = wording.ending(job, result.host or "", state, event)
    if result.reported_late and state is not State.LOST:
        message = wording.late_result(message, counts_after_a_rerun=False)
    add_to_history(job, replace(result, state=state, reason=event.reason, message=message))


def forget_host(run: Run, host: str) -> int:
    """Take it that the run's lost attempts on a retired host are over. Returns how many jobs had one."""
    jobs = [job for job in run.units if job.record.lost_attempts and host in job.record.lost_attempts.values()]
    for job in jobs:
        record = job.record
        retired = {number: host for number, other in (record.lost_attempts or {}).items() if other == host}
        record.lost_attempts = _without(record.lost_attempts, retired)
        record.retired_attempts = (record.retired_attempts or {}) | retired
        job.touch()
        if record.state is State.LOST:
            release_shares(job)
        if job in run.lost_jobs:
            recount_lost(job)
    return len(jobs)


def _without(attempts: dict[int, str] | None, numbers: Collection[int]) -> dict[int, str] | None:
    return {number: host for number, host in (attempts or {}).items() if number not in numbers} or None


def end_job(job: Unit, state: State, reason: Reason | None, message: str | None) -> None:
    """End a job for good: no retry follows."""
    run = job.run
    if job.record.ended_at is None:
        job.record.ended_at = run.engine.now
    move(job, state, reason, message)
    if state in WENT_WRONG:
        announce("failed", job)


def note_refusal(job: Unit, reason: Reason) -> None:
    record, engine = job.record, job.run.engine
    refusal = Refusal(engine.now, job.run.record.id, job.path, record.host or "", record.class_name or "", reason)
    engine.decisions.refusals.append(refusal)


def reset(job: Unit, message: str | None = None) -> None:
    """Make way for another attempt."""
    old = job.record
    job.record = old.for_another_go()
    job.record.attempt, job.record.lost_attempts = old.attempt, old.lost_attempts
    job.record.retired_attempts = old.retired_attempts
    move(job, State.PENDING, message=message)


def add_to_history(job: Unit, record: UnitRecord) -> None:
    job.run.engine.decisions.history.append((job.run.record.id, PastAttempt(job.path, record)))


def save_record(job: Unit) -> None:
    """Put the job's record in the history, before a rerun or a mark replaces it."""
    if tells_of_an_attempt(job.record):
        add_to_history(job, replace(job.record))


def end_attempt(job: Unit, host: str, event: Ended, at: int) -> None:
    record, retry = job.record, job.step.retry
    record.env_bytes = record.paused_ms = 0
    state = _fill_in(job, record, event, at)
    deadlines.watch(job, record.ended_at or at)
    message = wording.ending(job, host, state, event)
    if state in ENDED_WELL:
        end_job(job, state, event.reason, message)
        return
    if state is State.LOST:
        record.lost_attempts = (record.lost_attempts or {}) | {record.attempt: host}
    elif state is State.FAILED_TO_START and event.reason:
        note_refusal(job, event.reason)
    cause = "timeout" if state is State.KILLED and event.reason is Reason.TIMEOUT else state
    if not retry or cause not in retry.on or record.retries >= retry.times or record.pending_end_state:
        end_job(job, state, event.reason, message)
        return
    add_to_history(job, replace(record, state=state, reason=event.reason, message=message))
    retries = record.retries + 1
    how = "timed out" if cause == "timeout" else how_it_ended(state)
    reset(job, f"Waits for retry {retries} of {retry.times}, as attempt {record.attempt} {how}.")
    job.record.retries, job.record.not_before = retries, at + retry.delay_ms
    if job.step.deadline_ms is not None:
        job.record.first_started_at = record.first_started_at or record.started_at
    job.put_on_agenda()


def _fill_in(job: Unit, record: UnitRecord, event: Ended, at: int) -> State:
    """Put the event's facts in the record. Returns the state that they add up to."""
    state = State(event.state) if event.state else _state_from_exit(job, event)
    record.exit_code, record.pid, record.ended_at = event.exit_code, event.pid or record.pid, at - event.ago_ms
    record.cpu_ms, record.max_rss_bytes = event.cpu_ms, event.max_rss_bytes
    if event.ran_ms is not None:
        record.started_at = record.ended_at - event.ran_ms
    elif state is State.FAILED_TO_START or (state is State.KILLED and job.step.command):
        record.started_at = None
    if record.started_at is not None:
        record.ended_at = max(record.ended_at, record.started_at)
    for name in job.step.outputs:
        with suppress(KeyError, ValueError):
            record.outputs = (record.outputs or {}) | {name: output_value(event.outputs[name])}
    if event.lists:
        lists.note_lists(job, record, event)
    if event.tail:
        engine = job.run.engine
        engine.decisions.tails.append(Tail(event.attempt, event.tail, state in ENDED_WELL, engine.now))
    return state


def _state_from_exit(job: Unit, event: Ended) -> State:
    step, code = job.step, event.exit_code
    if event.detail:
        return State.FAILED
    if not step.command or includes(step.success_codes, code):
        return State.SUCCEEDED
    return State.WARNING if includes(step.warning, code) else State.FAILED
