"""Starting a job that is ready: sending it to its host, or beginning to wait for a jobnet."""

from jobnet.model.messages import Attempt, Ended
from jobnet.model.resolution import CannotStart, ResolvedJob, resolve_in_run
from jobnet.model.states import Reason, State
from jobnet.model.variables import without_host_values
from jobnet.text import listed, quoted
from jobnet_manager.engine import outputs, results
from jobnet_manager.engine.backlog import SMALL_ENV_BYTES
from jobnet_manager.engine.moves import move
from jobnet_manager.engine.state import EngineState, Unit
from jobnet_manager.engine.waits import lacks_earlier_date


def start(job: Unit) -> None:
    record, engine = job.record, job.run.engine
    # A job that was held back has waited for its host since then, and a silent host gets no new time for it.
    ready_at = record.held_back_at or engine.now
    record.queued_at = record.not_before = None
    engine.backlog.leave_line(job)
    try:
        resolved = _resolve(job)
    except CannotStart as refusal:
        if placement := refusal.placement:
            record.host, record.class_name = placement.host, placement.class_name or None
        results.note_refusal(job, refusal.reason)
        results.end_job(job, State.FAILED_TO_START, refusal.reason, str(refusal))
        return
    record.attempt += 1
    record.sent_at = ready_at
    if job.step.wait_jobnet:
        record.started_at = engine.now
        move(job, State.RUNNING)
    else:
        _send(job, resolved)
    if not job.step.command:
        record.awaited, record.paused_ms = without_host_values(resolved.awaited), engine.pauses.total_ms
        job.put_on_agenda()


def crowded_host(job: Unit) -> str | None:
    """The job's host, if the backlog there holds the job back."""
    backlog = job.run.engine.backlog
    if backlog.has_room_everywhere:
        return None
    try:
        host = _resolve(job).placement.host
    except CannotStart:
        return None
    return host if backlog.holds_back(job, host) else None


def keep_waiting(job: Unit) -> None:
    """For a `wait_for` that is under way: end it if it is met, or at its timeout, which pauses put off."""
    record, run, engine, timeout = job.record, job.run, job.run.engine, job.step.timeout_ms
    assert record.sent_at is not None
    if job.step.wait_jobnet:
        engine.waits.join(job, wait := job.wait)
        if not (verdict := engine.waits.verdict(wait)):
            return  # It is visited again when the verdict comes, so it cannot time out unjudged.
        if verdict.is_met:
            engine.decisions.verdicts_used[wait] = verdict
            results.end_attempt(job, "", Ended(job.attempt), engine.now)
            return
        run.set_awaits_own_date(job, wait.name == run.record.name and lacks_earlier_date(wait, verdict))
    if timeout and engine.pauses.since is not None:
        run.paused_units.add(job)
    elif timeout:
        due = record.sent_at + timeout + max(0, engine.pauses.total_ms - record.paused_ms)
        if engine.now >= due:
            stop(job, Reason.TIMEOUT)
        else:
            job.wake_at(due)


def stop(job: Unit, reason: Reason) -> None:
    """End an attempt that is under way. One that was sent ends only when its `Ended` arrives in the outbox."""
    record, engine = job.record, job.run.engine
    if record.host:
        stop_attempt(engine, record.host, Ended(job.attempt, "killed", reason))
    else:
        results.end_attempt(job, "", Ended(job.attempt, "killed", reason), engine.now)


def stop_attempt(engine: EngineState, host: str, end_if_unstarted: Ended) -> None:
    engine.decisions.stops[host].append(end_if_unstarted)
    engine.decisions.messages += 1


def _resolve(job: Unit) -> ResolvedJob:
    values = job.run.plan.vars | outputs.reaching(job)
    job.run.engine.effort += len(values)
    resolved = resolve_in_run(job, job.run.record, values)
    _check_known(job, resolved)
    return resolved


def _check_known(job: Unit, resolved: ResolvedJob) -> None:
    engine, host = job.run.engine, resolved.placement.host
    if job.step.uses and not job.resource:
        raise CannotStart(
            Reason.UNKNOWN_RESOURCE,
            f"The manager defines no resource {quoted(job.step.uses)}. Add it to its `resources`, then rerun.",
            resolved.placement,
        )
    if engine.known_hosts is not None and host not in engine.known_hosts and not job.step.wait_jobnet:
        raise CannotStart(
            Reason.HOST_UNREACHABLE,
            f"The cluster has no host {host}, only {listed(sorted(engine.known_hosts))}. Add it to `hosts`.",
            resolved.placement,
        )


def _send(job: Unit, resolved: ResolvedJob) -> None:
    record, step, engine = job.record, job.step, job.run.engine
    host, class_name = resolved.placement
    record.host, record.class_name = host, class_name or None
    if step.command:
        attempt = Attempt(job.attempt, class_name, step.command, "", resolved.env, resolved.workdir, resolved.user)
        attempt.timeout_ms, attempt.outputs = step.timeout_ms, step.outputs
        attempt.shell, attempt.is_script, attempt.nice = step.shell, step.is_script, step.nice
        env_bytes = len("".join([*resolved.env, *resolved.env.values(), resolved.workdir]).encode())
        record.env_bytes = env_bytes if env_bytes > SMALL_ENV_BYTES else 0
    else:
        attempt = Attempt(job.attempt, wait_file=resolved.awaited, workdir=resolved.workdir)
    move(job, State.SENT)
    if host not in job.run.hosts:
        job.run.hosts.add(host)
        job.run.record.hosts.append(host)
    engine.under_way[host][attempt.id] = job
    engine.decisions.sends[host].append(attempt)
    engine.decisions.messages += 1
    engine.decisions.message_bytes += engine.backlog.add(job, host)
