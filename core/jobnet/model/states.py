"""The states of a unit, and the reasons for them."""

from enum import StrEnum


class State(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    WAITING = "waiting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    WARNING = "warning"
    FAILED = "failed"
    FAILED_TO_START = "failed_to_start"
    KILLED = "killed"
    LOST = "lost"
    SKIPPED = "skipped"
    BYPASSED = "bypassed"


class Reason(StrEnum):
    CLASS_RUNNING_FULL = "class_running_full"
    HOST_RUNNING_FULL = "host_running_full"
    CLASS_WAITING_FULL = "class_waiting_full"
    HOST_WAITING_FULL = "host_waiting_full"
    UNKNOWN_CLASS = "unknown_class"
    UNKNOWN_RESOURCE = "unknown_resource"
    CLASS_ON_JOBNET = "class_on_jobnet"
    HOST_UNREACHABLE = "host_unreachable"
    NOT_ALLOWED = "not_allowed"
    SPAWN_ERROR = "spawn_error"
    REQUESTED = "requested"
    TIMEOUT = "timeout"
    PROCESS_GONE = "process_gone"
    HANDED_BACK = "handed_back"
    """A member of a host group did not take the attempt. Its job is pending again, so no job ends for this reason."""


NO_WAITING_PLACE = frozenset({Reason.CLASS_WAITING_FULL, Reason.HOST_WAITING_FULL})

UNDER_WAY = frozenset({State.SENT, State.WAITING, State.RUNNING})
ENDED = frozenset(State) - UNDER_WAY - {State.PENDING}
ENDED_WELL = frozenset({State.SUCCEEDED, State.WARNING, State.BYPASSED})
"""What follows such a unit or run goes on."""
ENDED_BADLY = frozenset({State.FAILED, State.FAILED_TO_START, State.KILLED})
NOT_RUN = frozenset({State.SKIPPED, State.BYPASSED})
WENT_WRONG = ENDED_BADLY | {State.LOST}

HOST_MOVES: dict[State, frozenset[State]] = {
    State.SENT: ENDED | {State.WAITING, State.RUNNING},
    State.WAITING: ENDED | {State.RUNNING},
    State.RUNNING: ENDED,
}
"""Where a host's word can take an attempt. Once it has a process it never goes back, whatever is repeated."""
