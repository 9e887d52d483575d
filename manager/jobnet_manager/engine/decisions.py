"""What the engine has decided since it was last asked. It must be stored all together or not at all."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from jobnet.model.messages import Attempt, Ended, Refusal
from jobnet.model.records import HistoryEntry

if TYPE_CHECKING:
    from jobnet_manager.engine.run import Run
    from jobnet_manager.engine.unit import Unit


class Marker(NamedTuple):
    """While it stands, a host starts no attempt whose id has this prefix."""

    host: str
    prefix: str
    stands: bool


class RunEvent(NamedTuple):
    """Something that a `notify` may ask to hear of. The unit is the job that failed, or else the root."""

    kind: Literal["failed", "late", "ended"]
    unit: "Unit"


@dataclass
class Decisions:
    changed: "defaultdict[Run, set[Unit]]" = field(default_factory=lambda: defaultdict(set))
    sends: defaultdict[str, list[Attempt]] = field(default_factory=lambda: defaultdict(list))
    """By host, in the order in which they must arrive."""
    stops: defaultdict[str, list[Ended]] = field(default_factory=lambda: defaultdict(list))
    """By host: attempts to kill, each as it ends if it has not started. The host's keys settle which it is."""
    markers: list[Marker] = field(default_factory=list)
    history: list[tuple[str, HistoryEntry]] = field(default_factory=list)
    tails: list[tuple[str, bytes]] = field(default_factory=list)
    """The last output of attempts, by id."""
    refusals: list[Refusal] = field(default_factory=list)
    run_events: list[RunEvent] = field(default_factory=list)
    questions: set[tuple[str, str]] = field(default_factory=set)
    """Has a run of this name and date ended well before? If so, call `Engine.jobnet_ended_well`."""
    messages: int = 0
    """Sends and stops."""
    message_bytes: int = 0
