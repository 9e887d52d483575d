"""The jobs that `jobnet check` knows will be refused: they reach a host together, and overflow it even if it is idle.

The engine runs the jobnet with every job succeeding, and the admission model decides on what the engine sends. Unlike
a simulation this assumes no durations, so it reports only the refusals that follow however long each job takes.
"""

from collections import defaultdict, deque
from collections.abc import Iterator

from msgspec.structs import replace

from jobnet.client.routes import Cluster, Route
from jobnet.model.admission import HostModel, refusing_limit
from jobnet.model.messages import Ended
from jobnet.model.placement import Placement
from jobnet.model.plan import Plan, Step
from jobnet.model.records import RunRecord
from jobnet.model.resolution import NOT_YET_KNOWN
from jobnet.model.states import NO_WAITING_PLACE, Reason
from jobnet_manager.engine import Engine, Unit
from jobnet_manager.engine.engine import WAVE

_MOST_JOBS = 30_000
"""The check follows a run no further than this, so that it stays quick. `jobnet simulate` has no such bound."""


def overflows(plan: Plan, local_host: str, cluster: Cluster) -> Iterator[Route]:
    """A job that may be held back by its resource, or that would be tried again, is not certain to fail."""
    if all(load.max_waiting >= WAVE for loads in cluster.values() for load in loads.values()):
        return
    for name, jobs in _arrivals(plan, local_host):
        host = HostModel({class_name: replace(load) for class_name, load in cluster.get(name, {}).items()})
        for job in (job for job in jobs if job.step.command and not job.step.uses):
            placement, retry = Placement.of(name, job.record.class_name), job.step.retry
            is_retried = retry and retry.times and "failed_to_start" in retry.on
            reason = host.arrive(job.path, placement.class_name)
            if isinstance(reason, Reason) and reason in NO_WAITING_PLACE and not is_retried:
                load = host.loads[(full := refusing_limit(placement, reason)).class_name]
                problem = f"{full} takes {load.max_running} running and {load.max_waiting} waiting. Raise max_waiting."
                yield Route(job, 1, placement, reason, problem)


def _arrivals(plan: Plan, local_host: str) -> Iterator[tuple[str, list[Unit]]]:
    """Each set of jobs that must reach a host together, with that host.

    Jobs end one at a time. Of what an end sets off only the first wave counts, as slots may be freed before the next.
    """
    engine = Engine({step.uses: _MOST_JOBS for step in plan.root.walk()})
    # The run has no id or date yet, so a host or class that is named after them is not known either.
    record = RunRecord(NOT_YET_KNOWN, plan.name, NOT_YET_KNOWN, 0, local_host=local_host, file=NOT_YET_KNOWN.encode())
    for unit in engine.open(record, Plan(_shortened(plan.root), plan.vars)).units:
        unit.record.held = False
    under_way, sent, is_first_wave = deque[Unit](), 0, True
    while sent < _MOST_JOBS:
        for host, attempts in engine.advance().sends.items():
            together = defaultdict[object, list[Unit]](list)
            for attempt in attempts:
                under_way.append(job := engine.under_way[host][attempt.id])
                together[_awaited(job)].append(job)
            sent += len(attempts)
            yield from ((host, jobs) for jobs in together.values() if is_first_wave)
        if is_first_wave := engine.next_wake() != 0:
            if not under_way:
                return
            step = (job := under_way.popleft()).step
            code, outputs = min(step.success_codes, default=(0, 0))[0], dict.fromkeys(step.outputs, NOT_YET_KNOWN)
            engine.observe(job.record.host or "", Ended(job.attempt, exit_code=code, outputs=outputs), 0)


def _awaited(unit: Unit) -> object:
    """Equal for jobs that wait for the very same thing. Others go out together only if jobs end in some order."""
    if not unit.parent or (unit.step.hold and not unit.is_copy) or (unit.after and unit.parent.max_parallel):
        return unit
    return (unit.parent, frozenset(unit.after)) if unit.after else _awaited(unit.parent)


def _shortened(step: Step) -> Step:
    """The step with one wave's worth of each `for_each`. A wait for a jobnet is made one that a host can end."""
    short = replace(step, wait_file=step.wait_file or step.wait_jobnet, wait_jobnet="")
    if step.items and len(step.items) > WAVE:
        short.items = tuple(step.items[position] for position in range(WAVE))
    short.steps, short.size = tuple(map(_shortened, step.steps)), 1
    for child in short.steps:
        child.offset = short.size - 1
        short.size += child.span
    return short
