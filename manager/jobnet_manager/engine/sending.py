"""Starting a job that is ready: sending it to its host, or beginning to wait for a jobnet."""

from jobnet.model.messages import Attempt, Ended
from jobnet.model.resolution import CannotStart, ResolvedJob, resolve_in_run
from jobnet.model.states import Reason, State
from jobnet.text import listed, quoted
from jobnet_manager.engine import outputs, results
from jobnet_manager.engine.moves import move
from jobnet_manager.engine.state import EngineState, Unit


def start(job: Unit) -> None:
    record, engine = job.record, job.run.engine
    record.queued_at = record.not_before = None
    try:
        resolved = resolve_in_run(job, job.run.record, job.run.plan.vars | outputs.reaching(job))
        _check_known(job, resolved)
    except CannotStart as refusal:
        if placement := refusal.placement:
            record.host, record.class_name = placement.host, placement.class_name or None
        results.note_refusal(job, refusal.reason)
        results.end_job(job, State.FAILED_TO_START, refusal.reason, str(refusal))
        return
    record.attempt += 1
    record.sent_at = engine.now
    if job.step.wait_jobnet:
        record.started_at = engine.now
        move(job, State.RUNNING)
    else:
        _send(job, resolved)
    if not job.step.command:
        record.awaited = resolved.awaited
        job.put_on_agenda()


def keep_waiting(job: Unit) -> None:
    """For a `wait_for` that is under way: listen for its jobnet, and end it at its timeout."""
    record, engine, timeout = job.record, job.run.engine, job.step.timeout_ms
    assert record.sent_at is not None and record.awaited is not None
    if timeout and engine.now >= record.sent_at + timeout:
        stop(job, Reason.TIMEOUT)
        return
    if timeout:
        job.wake_at(record.sent_at + timeout)
    if job.step.wait_jobnet:
        key = record.awaited, job.run.record.date
        engine.awaiting.setdefault(key, {})[job] = None
        engine.decisions.questions.add(key)


def jobnet_ended_well(engine: EngineState, name: str, date: str) -> None:
    for job in engine.awaiting.pop((name, date), ()):
        results.end_attempt(job, "", Ended(job.attempt), engine.now)


def stop(job: Unit, reason: Reason) -> None:
    """End an attempt that is under way. One that was sent ends only when its `Ended` arrives in the outbox."""
    record, engine = job.record, job.run.engine
    if record.host:
        stop_attempt(engine, record.host, Ended(job.attempt, "killed", reason))
        return
    key = record.awaited or "", job.run.record.date
    engine.awaiting.setdefault(key, {}).pop(job, None)
    if not engine.awaiting[key]:
        del engine.awaiting[key]
    results.end_attempt(job, "", Ended(job.attempt, "killed", reason), engine.now)


def stop_attempt(engine: EngineState, host: str, end_if_unstarted: Ended) -> None:
    engine.decisions.stops[host].append(end_if_unstarted)
    engine.decisions.messages += 1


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
    else:
        attempt = Attempt(job.attempt, wait_file=resolved.awaited, workdir=resolved.workdir)
    move(job, State.SENT)
    if host not in job.run.record.hosts:
        job.run.record.hosts.append(host)
    engine.under_way[host][attempt.id] = job
    engine.decisions.sends[host].append(attempt)
    engine.decisions.messages += 1
    engine.decisions.message_bytes += len(step.command) + sum(map(len, resolved.env.values()))
