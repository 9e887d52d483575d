"""From a run in the broker to its rows. A row's id follows from what it tells of, so writing it again adds nothing."""

import datetime
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from msgspec.json import encode

from jobnet.broker.stores.runs import RunStore
from jobnet.errors import BrokerAway
from jobnet.model.audit import Entry
from jobnet.model.conditions import tells_of_an_attempt
from jobnet.model.records import Action, HistoryEntry, PastAttempt, RunRecord, UnitRecord
from jobnet.model.times import instant
from jobnet.model.watches import path_text
from jobnet_manager.engine.faults import describe

Row = dict[str, Any]
_FORGOTTEN = "It came back from hosts' journals without its definition."


class RunRows(NamedTuple):
    run: Row
    attempts: dict[str, Row]
    actions: dict[str, Row]
    """Both are by the rows' ids."""


def read_rows(runs: RunStore, record: RunRecord) -> RunRows:
    """Of a damaged run, as much as can be read."""
    incomplete = record.set_aside and f"It was set aside: {record.set_aside}"
    attempts: dict[str, Row] = {}
    actions: list[Action] = []
    try:
        for entry in _entries(runs, record):
            if isinstance(entry, Action):
                actions.append(entry)
            else:
                _add_attempt(attempts, record, entry)
    except BrokerAway:
        raise
    except Exception as error:  # One run's fault stays in that run.
        incomplete = incomplete or f"Its records cannot all be read: {describe(error)}"
    run = _run_row(record, _FORGOTTEN if record.forgotten else incomplete)
    return RunRows(run, attempts, {row["id"]: row for row in _action_rows(record, actions)})


def _entries(runs: RunStore, record: RunRecord) -> Iterable[HistoryEntry]:
    yield from runs.history(record.id)
    stored = runs.whole(record)
    for node in stored.root.walk():
        if node.kind == "job" and tells_of_an_attempt(unit := stored.record_of(node)):
            yield PastAttempt(node.path, unit)


def _run_row(record: RunRecord, incomplete: str | None) -> Row:
    worked_ms = record.worked_ms(record.ended_at) if record.ended_at else None
    return {
        "id": record.id,
        "name": _text(record.name),
        "date": datetime.date.fromisoformat(record.date),
        "project": _text(record.project),
        "version": record.version or None,
        "state": record.state.value,
        "message": _text(record.message),
        "by": _text(record.by),
        "key": _text(record.key),
        "file": _text(path_text(record.file)),
        "submitted_at": instant(record.submitted_at),
        "started_at": instant(record.started_at),
        "ended_at": instant(record.ended_at),
        "seconds": _seconds(worked_ms),
        "jobs": record.job_count,
        "late": record.late,
        "backfill": record.backfill,
        "incomplete": _text(incomplete),
    }


def _add_attempt(attempts: dict[str, Row], run: RunRecord, entry: PastAttempt) -> None:
    """A late result is a second entry for its attempt, and lacks what only the manager knew."""
    unit = entry.record
    # A job that fails before it is sent uses up no number, so only its time tells it from the attempt before.
    is_unsent = unit.sent_at is None and not unit.reported_late
    row = _attempt_row(run, _id(entry.path, unit.attempt, is_unsent and unit.ended_at), entry.path, unit)
    if earlier := attempts.get(row["id"]):
        row |= {name: earlier[name] for name in ("sent_at", "class", "host_group") if row[name] is None}
    attempts[row["id"]] = row


def _attempt_row(run: RunRecord, row_id: str, path: str, unit: UnitRecord) -> Row:
    return {
        "run_id": run.id,
        "id": row_id,
        "path": _text(path) or "",
        "attempt": unit.attempt,
        "state": unit.state.value,
        "reason": unit.reason and unit.reason.value,
        "message": _text(unit.message),
        "host": _text(unit.host),
        "class": _text(unit.class_name),
        "host_group": _text(unit.host_group),
        "exit_code": unit.exit_code,
        "sent_at": instant(unit.sent_at),
        "started_at": instant(unit.started_at),
        "ended_at": instant(unit.ended_at),
        "seconds": _seconds(unit.worked_ms(unit.ended_at) if unit.ended_at else None),
        "cpu_seconds": _seconds(unit.cpu_ms),
        "max_rss_bytes": unit.max_rss_bytes,
        "late": unit.reported_late,
        "forgotten": run.forgotten,
    }


def _action_rows(run: RunRecord, history: Iterable[Action]) -> Iterator[Row]:
    # A tick that fires again after a restore is still one run, so the submission's time is no part of its id.
    yield _action_row(run, run.id, Action(run.submitted_at, run.by, "submit"))
    alike = Counter[object]()
    for action in history:
        alike[what := (action.at, action.by, action.action, action.paths, action.note)] += 1
        yield _action_row(run, action.id or _id(run.id, *what, alike[what]), action)


def _action_row(run: RunRecord, row_id: str, action: Action) -> Row:
    return {
        "id": row_id,
        "at": instant(action.at),
        "by": _text(action.by) or "",
        "action": action.action,
        "target": _text(" ".join([run.id, *action.paths])),
        "detail": None if _quotes_values(action) else _text(action.note),
        "run_id": run.id,
        "outcome": "done",
        "verified": None,
        "project": _text(run.project),
        "name": _text(run.name),
        "in_history": True,
    }


def _quotes_values(action: Action) -> bool:
    """A corrected rerun's note has the values and commands that it changed. Its audit entry has only their names."""
    return action.action.startswith("rerun") and " Changed: " in action.note


def entry_row(entry: Entry) -> Row:
    """An entry of the audit trail as a row of `actions`. An order or a submission has the id of its history's row."""
    return {
        "id": entry.id,
        "at": instant(entry.at),
        "by": entry.by,
        "action": entry.action,
        "target": entry.target,
        "detail": entry.detail or None,
        "run_id": entry.run or None,
        "outcome": entry.outcome,
        "verified": entry.verified,
        "project": entry.project or None,
        "name": entry.name or None,
        "in_history": False,
    }


def _id(*parts: object) -> str:
    """What goes into an id is stored format: after a change, a rerun would double the run's rows."""
    return blake2b(encode(parts), digest_size=12).hexdigest()


def _text(text: str | None) -> str | None:
    """PostgreSQL cannot store a NUL."""
    return text.replace("\0", "\\x00") if text else None


def _seconds(ms: int | None) -> float | None:
    return None if ms is None else ms / 1000
