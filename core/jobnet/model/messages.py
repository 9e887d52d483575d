"""What passes through the broker: attempts to hosts, events from hosts, and requests to the manager."""

from typing import Annotated, Literal, Self

from msgspec import Meta, Struct, field

from jobnet.errors import InputError, Outdated
from jobnet.model.admission import Load
from jobnet.model.states import Reason, State

TAIL_BYTES = 2048
OUTPUT_LOST = b"\njobnet: output is missing. "
"""Starts the last line of a tail if its host could not write all of the output."""
HEARTBEAT_MS = 1000
PIECE_BYTES = 256 * 1024
_Span = Annotated[int, Meta(ge=0, le=10**12)]
_Pid = Annotated[int, Meta(gt=0, lt=2**31)]


def attempt_id(run: str, path: str, number: int) -> str:
    """The same after a restore, so that a host's journal recognises an attempt that comes again."""
    return f"{run}/{path}#{number}"


def run_of(attempt: str) -> str:
    return attempt.partition("/")[0]


def split_attempt_id(attempt: str) -> tuple[str, str, int]:
    run, _, rest = attempt.partition("/")
    path, _, number = rest.rpartition("#")
    return run, path, int(number)


class Attempt(Struct, omit_defaults=True, gc=False):
    """One try at a job, with all that its host needs to run it."""

    id: str = field(name="attempt")
    class_name: str = ""
    command: str = ""
    wait_file: str = ""
    """In place of a command. The attempt then holds no slot, and ends once this file has stopped growing."""
    env: dict[str, str] = {}
    workdir: str = ""
    user: str = ""
    timeout_ms: int | None = None
    outputs: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()
    """Those of its outputs of which a `for_each` needs every value."""
    shell: tuple[str, ...] = ()
    """The program that runs the command, with its options. Empty means `/bin/sh`."""
    is_script: bool = False
    """The shell is from a `#!` line, and so takes a file that holds the command, where any other takes `-c`."""
    nice: int | None = None
    priority: int = 0
    wait_glob: str = ""
    """Like `wait_file`, for the files that match a pattern."""
    new_since: int = 0
    """For `new`: when the wait began, by the broker's clock. Files that were there then count only once they change."""
    settle_ms: int | None = None
    """How long an awaited file must stay unchanged. None means 3 s."""
    from_group: bool = False
    """The host was chosen from a host group. If the attempt cannot start at once it is handed back, and never waits."""
    origin: str = ""
    """Its run's sealed `Origin`, which the host keeps in case the broker forgets the run."""
    secrets: tuple[str, ...] = ()
    """Their names. The values are on the host."""
    project: str = ""
    """Only given with `secrets`."""
    accounts: tuple[str, ...] | None = None
    """Of a confined project: those that it may run as, or look for files as. None for any other project."""

    @property
    def awaited(self) -> str:
        """The file or pattern of a wait. Empty for a command."""
        return self.wait_file or self.wait_glob


class _Event(Struct, tag_field="is", tag=str.lower, omit_defaults=True, gc=False):
    """Hosts are not trusted, so every field that they fill has bounds."""

    attempt: str


class Waiting(_Event):
    """The attempt holds a waiting place."""


class Running(_Event):
    """The attempt holds a slot. The event comes again with `pid` once a process has lasted a moment."""

    pid: _Pid | None = None


class Ended(_Event):
    """The attempt is over, whether or not it had a process."""

    state: Literal["failed_to_start", "killed", "lost"] | None = None
    """None: the exit code decides, unless `detail` says what went wrong with its outputs."""
    reason: Reason | None = None
    detail: Annotated[str, Meta(max_length=2000)] = ""
    load: Load | None = None
    """Of the class or host that refused it."""
    exit_code: Annotated[int, Meta(ge=0, le=255)] | None = None
    pid: _Pid | None = None
    ran_ms: _Span | None = None
    ago_ms: _Span = 0
    """How long before this event the attempt ended. Not a time, because hosts' clocks need not agree."""
    tail: Annotated[bytes, Meta(max_length=TAIL_BYTES)] = b""
    outputs: dict[str, str] = {}
    lists: dict[str, bytes] = {}
    """Packed, as in `item_lists`. In a report they are empty, as they have gone ahead in `ListPiece`s."""
    cpu_ms: _Span | None = None
    max_rss_bytes: Annotated[int, Meta(ge=0, lt=2**53)] | None = None


class ListPiece(_Event):
    """A part of one of the lists of an attempt whose end follows. The largest list that is allowed has 65."""

    output: Annotated[str, Meta(max_length=255)]
    number: Annotated[int, Meta(ge=0, lt=70)]
    data: Annotated[bytes, Meta(max_length=PIECE_BYTES)]


Event = Waiting | Running | ListPiece | Ended


class Refusal(Struct):
    """An attempt that failed to start."""

    at: int
    run: str
    path: str
    host: str
    class_name: str
    reason: Reason


class RunSubmitted(Struct, tag="Start"):
    """A run is stored, and waits for the manager to load it."""

    run: str


class Correction(Struct):
    """Tells of the corrected plan that a rerun brings. The plan itself is uploaded under the order's id."""

    chunks: int
    version: int
    """The run's from now on."""
    rerun_at: int
    """The run's, when the correction was made from its plan. Any rerun since then may have changed that plan."""


class Order(Struct, tag=True, omit_defaults=True):
    """An operator's command for a run. No path means the whole run."""

    run: str
    action: Literal["kill", "rerun", "mark", "hold", "release", "skip", "priority", "preview_rerun"]
    paths: tuple[str, ...] = ()
    force: bool = False
    state: State | None = None
    note: str = ""
    by: str = ""
    id: str = ""
    at: int = 0
    """When it was asked for, if that was before its run existed."""
    correction: Correction | None = None
    priority: int = 0
    only_failed: bool = False
    """Of a rerun: its paths say where to look for what went wrong, and are not themselves repeated whole."""
    seen: str = ""
    """The stamp that its unit must still have. See `stamps`."""
    most_repeats: int | None = None
    """Of a rerun: it is refused if it would repeat more jobs that had succeeded."""


class PausesChanged(Struct, tag=True):
    """The cluster has been paused or resumed."""


Request = RunSubmitted | Order | PausesChanged


class Answer(Struct):
    """What the manager says to whoever gave an order."""

    accepted: bool
    message: str
    jobs: int = 0
    repeats: int = 0
    """Of a preview: how many jobs the rerun would run, and how many that had succeeded it would repeat."""
    outdated: bool = False
    """It was refused because its subject is no longer as the giver saw it."""

    @classmethod
    def refusing(cls, error: InputError) -> Self:
        return cls(False, str(error), outdated=isinstance(error, Outdated))

    def refusal(self) -> InputError:
        return (Outdated if self.outdated else InputError)(self.message)
