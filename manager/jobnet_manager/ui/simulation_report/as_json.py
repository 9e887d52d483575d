"""What `--json` prints. Users' scripts depend on every name."""

from jobnet.model.states import Reason, State
from jobnet_manager.engine import Run, Unit
from jobnet_manager.tools.simulation.durations import position_of
from jobnet_manager.tools.simulation.findings import assumptions
from jobnet_manager.tools.simulation.playback import Playback
from jobnet_manager.tools.simulation.prediction import Prediction


def as_json(prediction: Prediction) -> dict[str, object]:
    playback = prediction.playback
    answer: dict[str, object] = {
        "makespan_s": _seconds(playback.makespan),
        "runs": [_run(run, playback) for run in playback.runs],
        "limits": {str(placement): use._asdict() for placement, use in prediction.limits.items()},
        "critical_path": [
            {
                "run": job.run.record.name,
                "run_index": position_of(job.run),
                "path": job.path,
                "running_s": _seconds(running),
                "waiting_s": _seconds(waits.total()),
            }
            for job, running, waits in prediction.critical_path
        ],
        "assumptions": assumptions(prediction),
    }
    if prediction.sweep:
        answer["sweep"] = [
            {
                "max_running": point.max_running,
                "makespan_s": _seconds(point.makespan),
                "max_waiting_needed": point.max_waiting_needed,
                "late": point.late,
                "ends_well": point.ends_well,
            }
            for point in prediction.points
        ]
    return answer


def _run(run: Run, playback: Playback) -> dict[str, object]:
    root = run.root.record
    return {
        "name": run.record.name,
        "state": root.state,
        "late": run.record.late,
        "overdue": [unit.path for unit in run.units[1:] if unit.record.overdue] if run.record.late else [],
        "start_s": _seconds(root.started_at),
        "end_s": _seconds(root.ended_at),
        "jobs": [_job(unit, playback) for unit in run.root.walk() if unit.kind == "job"],
    }


def _job(job: Unit, playback: Playback) -> dict[str, object]:
    record, reason = job.record, job.record.reason
    if record.state is State.WAITING:
        reason = Reason.CLASS_RUNNING_FULL if playback.full_limit(job).class_name else Reason.HOST_RUNNING_FULL
    return {
        "path": job.path,
        "state": record.state,
        "reason": reason,
        "host": record.host,
        "class": record.class_name,
        "attempt": record.attempt,
        "start_s": _seconds(record.started_at),
        "end_s": _seconds(record.ended_at),
    }


def _seconds(ms: int | None) -> float | None:
    if ms is None:
        return None
    return ms / 1000 if ms % 1000 else ms // 1000
