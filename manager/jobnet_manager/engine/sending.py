"""Starting a job that is ready: sending it to its host, or beginning to wait for a jobnet."""

from jobnet.model.messages import Attempt, Ended
from jobnet.model.placement import Placement
from jobnet.model.projects import DEFAULT_PROJECT
from jobnet.model.resolution import CannotStart, ResolvedJob, resolve_in_run
from jobnet.model.states import Reason, State
from jobnet.model.variables import without_host_values
from jobnet.text import listed, quoted
from jobnet_manager.engine import outputs, placing, results
from jobnet_manager.engine.backlog import SMALL_ENV_BYTES
from jobnet_manager.engine.moves import move
from jobnet_manager.engine.state import EngineState, Unit
from jobnet_manager.engine.waits import lacks_earlier_date


def start(job: Unit) -> None:
    record, engine = job.record, job.run.engine
    record.not_before = None
    try:
        resolved = _resolve(job)
    except CannotStart as refusal:
        engine.host_groups.leave_line(job)
        if placement := refusal.placement:
            record.host, record.class_name = placement.host, placement.class_name or None
        results.note_refusal(job, refusal.reason)
        results.end_job(job, State.FAILED_TO_START, refusal.reason, str(refusal))
        return
    # A job that was held back has waited for its host since then, and a silent host gets no new time for it.
    ready_at = record.held_back_at or engine.now
    engine.backlog.leave_line(job)
    if resolved.placement.host not in engine.host_groups.positions or job.step.wait_jobnet:
        engine.host_groups.leave_line(job)
        record.paused_ms = 0 if job.step.command else engine.pauses.total_ms
    elif member := placing.choose_member(job, resolved):
        resolved.placement = Placement.of(member, record.class_name)
        ready_at, record.awaits_member_since = record.awaits_member_since or 0, None
    else:
        return
    record.attempt += 1
    record.in_line_ms += max(0, ready_at - (job.wanted_permit_at or record.queued_at or ready_at))
    job.wanted_permit_at = 0
    record.sent_at, record.queued_at = ready_at, None
    if job.step.wait_jobnet:
        record.started_at = engine.now
        move(job, State.RUNNING)
    else:
        _send(job, resolved)
    if not job.step.command:
        record.awaited = without_host_values(resolved.awaited)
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
        due = placing.wait_ends_at(job, record.sent_at, timeout)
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


def take_back(job: Unit) -> None:
    """Ask for an attempt back from a member that does not start it. If it has started after all, it goes on."""
    record, engine, run = job.record, job.run.engine, job.run.record
    assert record.host and record.host_group
    if engine.doubts.may_have_started(run, record.host_group):
        engine.host_groups.watch(job)
    else:
        stop_attempt(engine, record.host, Ended(job.attempt, "failed_to_start", Reason.HANDED_BACK))


def stop_attempt(engine: EngineState, host: str, end_if_unstarted: Ended) -> None:
    engine.decisions.stops[host].append(end_if_unstarted)
    engine.decisions.messages += 1


def _resolve(job: Unit) -> ResolvedJob:
    values = job.run.plan.vars | outputs.reaching(job)
    job.run.engine.effort += len(values)
    resolved = resolve_in_run(job, job.run.record, values)
    if job.run.engine.confinements:
        _check_allowed(job, resolved)
    _check_known(job, resolved)
    return resolved


def _project(job: Unit) -> str:
    return job.run.record.project or DEFAULT_PROJECT


def _check_allowed(job: Unit, resolved: ResolvedJob) -> None:
    """Every attempt passes here with its variables replaced, whichever plan or restore it comes from."""
    confinement, placement = job.run.engine.confinements.get(project := _project(job)), resolved.placement
    if not confinement or job.step.wait_jobnet:
        return
    if refusal := confinement.refusal(project, placement.host, resolved.user, job.step.nice):
        raise CannotStart(Reason.NOT_ALLOWED, refusal, placement)


def _check_known(job: Unit, resolved: ResolvedJob) -> None:
    engine, host = job.run.engine, resolved.placement.host
    if job.step.uses and not job.resource:
        raise CannotStart(
            Reason.UNKNOWN_RESOURCE,
            f"The manager defines no resource {quoted(job.step.uses)}. Add it to its `resources`, then rerun.",
            resolved.placement,
        )
    if engine.known_hosts is None or host in engine.known_hosts:
        return
    if not job.step.wait_jobnet and host not in engine.host_groups.positions:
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
        if step.secrets:
            attempt.secrets, attempt.project = step.secrets, _project(job)
        if job.run.step_priorities or job.run.record.priorities:
            attempt.priority = record.priority = job.priority
        env_bytes = len("".join([*resolved.env, *resolved.env.values(), resolved.workdir]).encode())
        record.env_bytes = env_bytes if env_bytes > SMALL_ENV_BYTES else 0
    else:
        attempt = Attempt(job.attempt, workdir=resolved.workdir, outputs=step.outputs, settle_ms=step.settle_ms)
        attempt.wait_file, attempt.wait_glob = ("", resolved.awaited) if step.wait_glob else (resolved.awaited, "")
        attempt.new_since = (record.sent_at or 0) if step.wait_new else 0
    if engine.confinements and (confinement := engine.confinements.get(_project(job))):
        attempt.user, attempt.accounts = resolved.user, confinement.users
    attempt.lists = step.lists
    attempt.from_group = bool(record.host_group)
    engine.decisions.sends[host].append(attempt)
    engine.decisions.messages += 1
    engine.decisions.message_bytes += note_sent(job, host)


def note_sent(job: Unit, host: str) -> int:
    """The job's attempt is under way on this host. Returns about how many bytes it takes in the broker."""
    engine = job.run.engine
    move(job, State.SENT)
    if engine.host_groups.positions:
        engine.host_groups.count(job, host)
        engine.host_groups.watch(job)
    if host not in job.run.hosts:
        job.run.hosts.add(host)
        job.run.record.hosts.append(host)
    engine.under_way[host][job.attempt] = job
    return engine.backlog.add(job, host)
