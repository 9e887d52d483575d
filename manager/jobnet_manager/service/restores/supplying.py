"""`rerun --from` for a run that came back without its definition: the real plan takes over the known results."""

from collections import defaultdict
from contextlib import suppress

from jobnet.broker.keys import RunKey
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.packed import UNITS_FIELD
from jobnet.errors import InputError
from jobnet.model.claims import Claim
from jobnet.model.messages import Ended, Order, Running
from jobnet.model.nodes import Node
from jobnet.model.plan import Plan, includes
from jobnet.model.records import Action
from jobnet.model.states import ENDED, State
from jobnet.text import counted, listed
from jobnet_manager.engine import orders, rerun
from jobnet_manager.engine.claims import Trust, job_claims
from jobnet_manager.engine.state import Run, Unit
from jobnet_manager.service.context import Context
from jobnet_manager.service.restores.recovery import Recovery, reopen

_NOT_FROM_AN_EXIT = (State.FAILED_TO_START, State.KILLED, State.LOST)


def supply(context: Context, recovery: Recovery, run: Run, order: Order, plan: Plan, commit: Commit) -> str:
    """The caller stores the plan. Each result is judged anew, by the real `exit_codes`."""
    run_id, now, jobs = run.record.id, context.clock.now(), [job for job in run.units[1:] if job.record.host]
    if order.paths:
        raise InputError(f"First give it its definition, with no path and no --all: jobnet rerun {run_id} --from FILE")
    orders.subject_of(run, order)
    root = Node(plan.root)
    nodes = {job: root.find_or_its_maker(job.path) for job in jobs}
    if missing := [job.path for job, node in nodes.items() if not node or node.kind != "job"]:
        raise InputError(f"The run had {listed(missing)}, which this definition lacks. Use the file that it ran.")
    by_host = defaultdict[str, list[Claim]](list)
    for job, node in nodes.items():
        assert node and job.record.host
        by_host[job.record.host].append(_as_claim(job, node, now))
    commit.add("UNLINK", RunKey.UNITS.of(run_id))
    packed = context.broker.call("HKEYS", RunKey.PACKED.of(run_id))
    commit.add_many("HDEL", RunKey.PACKED.of(run_id), [own for own in packed if own.startswith(UNITS_FIELD.encode())])
    run.record.forgotten, run.record.rerun_at = False, now
    run = reopen(context, run, plan)
    for host, claims in by_host.items():
        recovery.adopt(run, host, job_claims(run_id, claims), now, Trust.VOUCHED_FOR, commit)
    run.engine.decisions.history.append((run_id, Action(now, order.by, "rerun", (), order.note, order.id)))
    done = f"It has its definition, and keeps what is known of {counted(len(jobs), 'job')}."
    with suppress(InputError):  # Nothing has failed.
        return f"{done} {rerun.begin(run, Order(run_id, 'rerun'), None)}"
    return f"{done} The rest go on."


def _as_claim(job: Unit, node: Node, now: int) -> Claim:
    """The stand-in may have dropped outputs that the real job passes on. Its host is then asked for its end again."""
    record, step = job.record, node.step
    lacks_outputs = step.lists or not set(step.outputs) <= set(record.outputs or ())
    ended_well = record.exit_code is None or includes(step.success_codes + step.warning, record.exit_code)
    state = record.state if record.state in _NOT_FROM_AN_EXIT else None
    if record.state not in ENDED or (lacks_outputs and ended_well and not state):
        return Running(job.attempt, record.pid)
    ended_at = record.ended_at or now
    ended = Ended(job.attempt, state and state.value, record.reason, exit_code=record.exit_code, pid=record.pid)  # type: ignore[arg-type]
    ended.ago_ms, ended.ran_ms = max(0, now - ended_at), record.started_at and ended_at - record.started_at
    ended.outputs, ended.cpu_ms, ended.max_rss_bytes = record.outputs or {}, record.cpu_ms, record.max_rss_bytes
    ended.detail = "was not heard of again" if state is State.LOST else ""
    return ended
