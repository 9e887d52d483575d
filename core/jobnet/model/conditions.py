"""Whether a unit runs, given how the units in its `after` ended."""

from collections.abc import Sequence
from typing import NamedTuple

from jobnet.model.plan import Node, includes
from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED_BADLY, LETS_SUCCESSORS_RUN, State

_PAST_TENSE = {State.FAILED: "failed", State.FAILED_TO_START: "failed to start", State.LOST: "is lost"}


class Dismissal(NamedTuple):
    state: State
    message: str
    cause: Node | None = None
    after_lost: bool = False


def judge(node: Node, earlier: Sequence[tuple[Node, UnitRecord]]) -> Dismissal | None:
    """None if it runs. Every unit in `earlier` has ended."""
    for other, record in earlier:
        if record.in_doubt:
            what = "is lost" if record.outcome is State.LOST else "depends on a lost job"
            return Dismissal(State.SKIPPED, f"Not run, because {other.path} {what}.", other, after_lost=True)
    if node.when == "always":
        return None
    if node.when == "failed":
        if any(record.state in ENDED_BADLY for _, record in earlier):
            return None
        return Dismissal(State.SKIPPED, "Not needed: it runs only when a unit in its `after` fails.")
    for other, record in earlier:
        if record.state not in LETS_SUCCESSORS_RUN:
            return Dismissal(State.SKIPPED, f"Not run, because {other.path} {how_it_ended(record.state)}.", other)
        if node.when == "exit_code" and not includes(node.step.when_codes, record.exit_code):
            code = "no exit code" if record.exit_code is None else f"exit code {record.exit_code}"
            return Dismissal(State.BYPASSED, f"Not needed: {other.path} had {code}, which is not in `when`.")
    return None


def how_it_ended(state: State) -> str:
    """For a sentence that starts with a unit's name."""
    return _PAST_TENSE.get(state, f"was {state}")
