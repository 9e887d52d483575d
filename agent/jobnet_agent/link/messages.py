"""What an agent and its keeper say to each other.

The keeper is the only writer of attempts to the journal, so the keeper has the last word on each: whichever of
`Spawn`, `End` and `Stop` reaches it first decides whether the attempt ever has a process.
"""

from msgspec import Struct

from jobnet.model.messages import Attempt, Ended, Running


class Spawn(Struct, tag=True):
    """Journal this attempt's start and run its command. If the journal already knows the attempt, `Recall` it."""

    attempt: Attempt


class End(Struct, tag=True):
    """Journal and report an end that needs no process, such as a file's arrival. A known attempt is recalled."""

    ended: Ended


class Stop(Struct, tag=True):
    """The broker has called this attempt off. If it has not started, it ends as `ended` says, and never starts.

    If it is running, the state `killed` has the keeper kill it, and any other state lets it run on.
    """

    ended: Ended


class Recall(Struct, tag=True):
    """Send this attempt's `Status` again, because the broker may have missed it."""

    attempt: str


class Checkpoint(Struct, tag=True):
    """A position in a stream of stops. The keeper sends it back once every `Stop` before it is on the disk."""

    stream: str
    entry: bytes


class Position(Struct, tag=True):
    """The broker's latest confirmed turn, and the origins of runs. They are journalled no later than the next start."""

    turn: int
    origins: dict[str, str] = {}


class Configure(Struct, tag=True):
    """What the keeper needs of the agent's file. None takes the default."""

    max_output: int | None
    secret_files: dict[str, str] = {}
    """The path of each secret. The agent has judged who may have it before it sends a `Spawn`."""


class Ping(Struct, tag=True):
    """The keeper looks at its state folder, and sends this back to show that it is not stuck."""


class Hello(Struct, tag=True):
    """The keeper is ready. `running` has the class of each attempt that earlier keepers left running."""

    running: dict[str, str]


class Status(Struct, tag=True):
    """An event for the agent to report to the broker."""

    event: Running | Ended
    ended_ms: int = 0
    """For an `Ended`: when, in milliseconds since this boot. Negative if it was before."""


class LogWarning(Struct, tag=True):
    """A line for the agent's log."""

    message: str


class Unstarted(Struct, tag=True):
    """The start of this attempt could not be journalled, so it has no process, and may be spawned again."""

    attempt: str


class Trouble(Struct, tag=True):
    """Why the keeper cannot journal starts, and what to do about that. Empty once it can again."""

    message: str


class HostWarning(Struct, tag=True):
    """Something that needs a person but keeps no job from starting, and what to do about it. Empty once it is over."""

    message: str


class DiskWarning(Struct, tag=True):
    """Like `HostWarning` and shown beside it, for a disk so full that output is dropped."""

    message: str


ToKeeper = Spawn | End | Stop | Recall | Checkpoint | Position | Configure | Ping
FromKeeper = Hello | Status | Checkpoint | LogWarning | Ping | Unstarted | Trouble | HostWarning | DiskWarning
