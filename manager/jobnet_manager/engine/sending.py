"""Starting a job that is ready: sending it to its host, or beginning to wait for a jobnet."""

from jobnet.model.jp1 import add_jp1_variables
from jobnet.model.messages import Ended, Job
from jobnet.model.setting import CannotStart, Setting, resolve
from jobnet.model.states import Reason, State
from jobnet.text import listed, quoted
from jobnet_manager.engine import outputs, results
from jobnet_manager.engine.run import World
from jobnet_manager.engine.unit import Unit


def start(job: Unit) -> None:
    record, world = job.record, job.run.world
    record.queued_at = record.not_before = None
    try:
        setting = _setting(job)
        _check_known(job, setting)
    except CannotStart as refusal:
        if placement := refusal.placement:
            record.host, record.class_name = placement.host, placement.class_name or None
        results.note_refusal(job, refusal.reason)
        results.end_job(job, State.FAILED_TO_START, refusal.reason, str(refusal))
        return
    record.attempt += 1
    record.sent_at = world.now
    if job.step.wait_jobnet:
        record.started_at = world.now
        job.move(State.RUNNING)
    else:
        _send(job, setting)
    if not job.step.command:
        record.awaited = setting.awaited
        job.schedule()


def keep_waiting(job: Unit) -> None:
    """For a `wait_for` that is under way: listen for its jobnet, and end it at its timeout."""
    record, world, timeout = job.record, job.run.world, job.step.timeout_ms
    assert record.sent_at is not None and record.awaited is not None
    if timeout and world.now >= record.sent_at + timeout:
        stop(job, Reason.TIMEOUT)
        return
    if timeout:
        job.schedule_at(record.sent_at + timeout)
    if job.step.wait_jobnet:
        key = record.awaited, job.run.record.date
        world.awaiting.setdefault(key, {})[job] = None
        world.decisions.questions.add(key)


def jobnet_ended_well(world: World, name: str, date: str) -> None:
    for job in world.awaiting.pop((name, date), ()):
        results.end_attempt(job, "", Ended(job.attempt), world.now)


def stop(job: Unit, reason: Reason) -> None:
    """Only its host's keys can say whether it has started, so a sent attempt ends when they report."""
    record, world = job.record, job.run.world
    if record.host:
        stop_attempt(world, record.host, Ended(job.attempt, "killed", reason))
        return
    key = record.awaited or "", job.run.record.date
    world.awaiting.setdefault(key, {}).pop(job, None)
    if not world.awaiting[key]:
        del world.awaiting[key]
    results.end_attempt(job, "", Ended(job.attempt, "killed", reason), world.now)


def stop_attempt(world: World, host: str, unstarted: Ended) -> None:
    world.decisions.stops[host].append(unstarted)
    world.decisions.messages += 1


def _setting(job: Unit) -> Setting:
    run = job.run
    values = run.plan.vars | outputs.reaching(job) | {"JOBNET_DATE": run.record.date, "JOBNET_RUN": run.record.id}
    return add_jp1_variables(resolve(job, run.record.local_host, values), job.path, run.record.local_host)


def _check_known(job: Unit, setting: Setting) -> None:
    world, host = job.run.world, setting.placement.host
    if job.step.uses and not job.resource:
        raise CannotStart(
            Reason.UNKNOWN_RESOURCE,
            f"The manager defines no resource {quoted(job.step.uses)}. Add it to its `resources`, then rerun.",
            setting.placement,
        )
    if world.known_hosts is not None and host not in world.known_hosts and not job.step.wait_jobnet:
        raise CannotStart(
            Reason.HOST_UNREACHABLE,
            f"The cluster has no host {host}, only {listed(sorted(world.known_hosts))}. Add it to `hosts`.",
            setting.placement,
        )


def _send(job: Unit, setting: Setting) -> None:
    record, step, world = job.record, job.step, job.run.world
    host, class_name = setting.placement
    record.host, record.class_name = host, class_name or None
    if step.command:
        message = Job(job.attempt, class_name, step.command, "", setting.env, setting.workdir, setting.user)
        message.timeout_ms, message.outputs = step.timeout_ms, step.outputs
    else:
        message = Job(job.attempt, wait_file=setting.awaited, workdir=setting.workdir)
    job.move(State.SENT)
    if host not in job.run.record.hosts:
        job.run.record.hosts.append(host)
    world.under_way[host][message.attempt] = job
    world.decisions.sends[host].append(message)
    world.decisions.messages += 1
    world.decisions.message_bytes += len(step.command) + sum(map(len, setting.env.values()))
