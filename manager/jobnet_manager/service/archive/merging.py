"""What to write of a run, or an action, that the archive already has.

After a restore the broker may know less than the archive. So no row is ever removed, and one is replaced only by better
knowledge. No clock is asked, as a broker's may have been wrong.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from jobnet.model.states import ENDED, State
from jobnet_manager.service.archive.rows import Row, RunRows


class News(NamedTuple):
    run: Row | None
    attempts: list[Row]


def news(new: RunRows, run: Row, attempts: Mapping[str, Row], actions: Collection[str]) -> News:
    """The rows of `new` that should join or replace the archive's, which are the other arguments.

    `actions` has the ids of those that came from the run's history.
    """
    better = [row for row in new.attempts.values() if _certainty(row) > _certainty(attempts.get(row["id"]))]
    if new.run["incomplete"] and not run["incomplete"] and not _has_later_result(better):
        return News(None, better)
    was_changed = _has_later_result(better) or any(
        row["action"].startswith(("rerun", "mark")) for row in new.actions.values() if row["id"] not in actions
    )
    knows_all = new.actions.keys() >= set(actions) and all(
        _certainty(new.attempts.get(row_id)) >= _certainty(row) for row_id, row in attempts.items()
    )
    differs = any(new.run[name] != run[name] for name in ("state", "incomplete", "late"))
    return News(new.run if was_changed or (knows_all and (differs or better)) else None, better)


def merged_action(old: Row, new: Row) -> Row:
    """One action may come from a run's history, and from the audit trail both before and after it is tried.

    The history knows best, as the manager wrote it in the same step as the change. Next best is an entry whose caller
    saw the outcome.
    """
    is_better = new["in_history"] > old["in_history"] or old["outcome"] == "unknown"
    worse, better = (old, new) if is_better else (new, old)
    return worse | {name: value for name, value in better.items() if value is not None}


def _has_later_result(better: list[Row]) -> bool:
    return any(row["state"] in ENDED and row["state"] != State.LOST and not row["forgotten"] for row in better)


def _certainty(attempt: Row | None) -> int:
    """A forgotten run's results were judged without its `exit_codes`, and one that never started may yet prove to."""
    if not attempt:
        return 0
    if attempt["state"] not in ENDED:
        return 1
    if attempt["state"] == State.LOST:
        return 2
    if attempt["started_at"] is None:
        return 3
    return 4 if attempt["forgotten"] else 5
