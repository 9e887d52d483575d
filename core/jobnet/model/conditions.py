"""Whether a unit runs, given how the units in its `after` ended."""

from collections.abc import Sequence
from typing import NamedTuple

from jobnet.model.nodes import Node
from jobnet.model.plan import includes
from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED_BADLY, ENDED_WELL, State

_PAST_TENSE = {
    State.FAILED: "failed",
    State.FAILED_TO_START: "failed to start",
    State.LOST: "is lost",
    State.WARNING: "ended with a warning",
}


class Dismissal(NamedTuple):
    """How a unit ends without running: `skipped` or `bypassed`."""

    state: State
    message: str
    cause: Node | None = None


def find_dismissal(node: Node, earlier: Sequence[tuple[Node, UnitRecord]], lost: Node | None) -> Dismissal | None:
    """None if the unit runs. `earlier` is its `after`, all ended, and `lost` a lost job anywhere upstream."""
    if lost:
        return _skipped(lost, State.LOST)
    if (when := node.when) == "always":
        return None
    if when == "failed":
        if any(record.outcome in ENDED_BADLY for _, record in earlier):
            return None
        return Dismissal(State.SKIPPED, "Not needed: it runs only when a unit in its `after` fails.")
    for other, record in earlier:
        if record.outcome not in ENDED_WELL:
            return _skipped(other, record.outcome)
        if when == "exit_code" and not includes(node.step.when_codes, record.exit_code):
            code = "no exit code" if record.exit_code is None else f"exit code {record.exit_code}"
            return Dismissal(State.BYPASSED, f"Not needed: {other.path} had {code}, which is not in `when`.")
    return None


def needs_only_a_rerun(record: UnitRecord, dismissal_now: Dismissal | None) -> bool:
    """Whether a unit was skipped for a cause that has since gone, as when the job before it is marked succeeded."""
    return record.state is State.SKIPPED and (dismissal_now is None or dismissal_now.state is not State.SKIPPED)


def _skipped(cause: Node, state: State) -> Dismissal:
    return Dismissal(State.SKIPPED, f"Not run, because {cause.path} {how_it_ended(state)}.", cause)


def how_it_ended(state: State) -> str:
    """For a sentence that starts with a unit's name."""
    return _PAST_TENSE.get(state, f"was {state}")


def tells_of_an_attempt(record: UnitRecord) -> bool:
    """Whether a job's record belongs in the history: the job was sent or refused, and no mark has replaced that."""
    return not record.marked and (record.sent_at is not None or record.state in (State.FAILED, State.FAILED_TO_START))
