"""What the engine has decided since it was last asked. Store it before anything more goes into the engine."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from jobnet.model.awaiting import Verdict, Wait
from jobnet.model.messages import Attempt, Ended, Refusal
from jobnet.model.plan import Plan
from jobnet.model.records import HistoryEntry, RunRecord, UnitRecord

NoticeKind = Literal["failed", "late", "blocked", "ended"]


class RunChange(NamedTuple):
    record: RunRecord
    units: dict[int, UnitRecord]
    """The records that changed, by index. They are the engine's own, which it goes on changing."""
    had_ended: bool
    """Whether the record that this one replaces was of an ended run."""
    is_open: bool
    """If not, close the run once this is stored."""


class KillMarker(NamedTuple):
    """While a marker stands, its host starts no attempt whose id has this prefix."""

    host: str
    prefix: str
    stands: bool


class Tail(NamedTuple):
    """The last output of an attempt."""

    attempt: str
    data: bytes
    ended_well: bool
    at: int


class Piece(NamedTuple):
    """A piece of a list that a job has written for a `for_each`."""

    run: str
    field: str
    data: bytes


class NoticeCause(NamedTuple):
    """Something that a `notify` may ask to hear of. The unit is the one that failed or is overdue, or else the root."""

    kind: NoticeKind
    run: RunRecord
    """The `failed` causes of one run in one set of decisions share this, as it was at the first of them."""
    plan: Plan
    path: str
    unit: UnitRecord


@dataclass
class Decisions:
    """They must be stored all together or not at all."""

    changed: list[RunChange] = field(default_factory=list)
    sends: defaultdict[str, list[Attempt]] = field(default_factory=lambda: defaultdict(list))
    """By host, in the order in which they must arrive."""
    stops: defaultdict[str, list[Ended]] = field(default_factory=lambda: defaultdict(list))
    """By host: attempts to kill, each as it ends if it has not started. The host's keys settle whether it has."""
    reorders: defaultdict[str, list[tuple[str, int]]] = field(default_factory=lambda: defaultdict(list))
    """By host: attempts that may still wait there, each with its new priority."""
    markers: list[KillMarker] = field(default_factory=list)
    history: list[tuple[str, HistoryEntry]] = field(default_factory=list)
    tails: list[Tail] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    notice_causes: list[NoticeCause] = field(default_factory=list)
    questions: list[Wait] = field(default_factory=list)
    """Judge each of these once the decisions are stored, and call `Engine.tell` before anything more goes in."""
    verdicts_used: dict[Wait, Verdict] = field(default_factory=dict)
    """Those on which waits have ended well. Store nothing if one of their dates has since had a new run."""
    messages: int = 0
    """Sends, stops and reorders."""
    message_bytes: int = 0
