"""A *watch* is a host's share of a schedule that starts on files.

The host offers each file that has settled, again and again, until the broker *knows* it. The manager makes it known in
the commit that starts its run. So whatever is lost in between, a file starts one run.
"""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from jobnet.model.confinement import Confinement
from jobnet.model.patterns import fits
from jobnet.model.schedule import OnFile

MOST_OFFERED = 200
MOST_REPORTED = 20
MOST_LIVE_RUNS = 20_000
"""While the manager holds this many, more files wait on their hosts."""
REPORT_MS = 5000
_MOST_PATTERNS = 20

FilePath = Annotated[bytes, Meta(min_length=1, max_length=4096)]
Stamp = Annotated[str, Meta(pattern=r"\A[0-9]{1,20} -?[0-9]{1,30}\Z")]
"""A file's size and its time of change in nanoseconds. With its path, they are what a file is known by."""
_Number = Annotated[int, Meta(ge=0, lt=2**63 - 1)]
Delay = Literal["changing", "open", "ready"]
"""Why a file has no run yet: it has not been unchanged for long enough, a process is writing it, or it is offered."""


class Pattern(NamedTuple):
    glob: str
    ignores_before: int
    """With `existing: ignore`, the time of its deploy. Otherwise 0."""


class Watch(Struct, frozen=True, omit_defaults=True):
    schedule: str
    created_at: int
    """Of the schedule, so that one which is removed and added again begins anew."""
    host: str
    settle_ms: int
    deployed_at: int
    """Of its last change, from which its host has a while to report."""
    patterns: tuple[Pattern, ...]
    """Those that it has had on this host. The last is the present one."""
    user: str = ""
    accounts: tuple[str, ...] | None = None
    """For a confined project, these two are as in the `Attempt` of a wait. The `user` is that of the jobnet's root."""
    refusal: str = ""
    """Why its project may not have it. Its host is then not told of it."""

    def under(self, project: str, confinement: Confinement | None, user: str) -> "Watch":
        """The watch as its project may have it."""
        if not confinement:
            return replace(self, user="", accounts=None, refusal="")
        refusal = confinement.refusal(project, self.host, user)
        return replace(self, user=user, accounts=confinement.users, refusal=refusal)

    @property
    def glob(self) -> str:
        return self.patterns[-1].glob

    def ignores(self, path: bytes, there_since: int) -> bool:
        """Whether `existing` leaves the file out. A file that any of its patterns had made due stays due."""
        return all(there_since < own.ignores_before for own in self.patterns if fits(own.glob.encode(), path))


def deployed(old: Watch | None, schedule: str, created_at: int, rule: OnFile | None, at: int) -> Watch | None:
    """What a deploy makes of a schedule's watch. `existing` applies only to what was not being watched."""
    if not rule:
        return None
    pattern = Pattern(rule.glob, at if rule.existing == "ignore" else 0)
    if not old or (old.created_at, old.host) != (created_at, rule.host):
        return Watch(schedule, created_at, rule.host, rule.settle_ms, at, (pattern,))
    patterns = old.patterns if old.glob == rule.glob else (*old.patterns[1 - _MOST_PATTERNS :], pattern)
    return replace(old, settle_ms=rule.settle_ms, deployed_at=at, patterns=patterns)


class KnownFile(Struct, array_like=True, omit_defaults=True, gc=False):
    """A file that has started its run, or that `existing` has left out."""

    stamp: Stamp
    folder: _Number
    """The inode of its folder, by which an empty mount point is told from a folder that the file has left."""
    is_ignored: bool = False
    missing_since: _Number = 0
    """Since when it has been out of sight without being surely gone."""


class Arrival(Struct, array_like=True, gc=False):
    path: FilePath
    stamp: Stamp
    folder: _Number
    ago_ms: Annotated[int, Meta(ge=0, le=10**12)]
    """How long before the offer it was first seen as it is now."""


class Arrived(Struct):
    """An entry of a host's outbox that offers files which have settled, in the order in which they came."""

    schedule: Annotated[str, Meta(max_length=255)]
    files: Annotated[list[Arrival], Meta(max_length=MOST_OFFERED)]


class WatchReport(Struct, frozen=True):
    """What a host last said of one of its watches."""

    at: _Number = 0
    trouble: Annotated[str, Meta(max_length=1000)] = ""
    """Why it may not see a file that arrives."""
    matching: _Number = 0
    delayed: _Number = 0
    """How many of the matching files have no run yet."""
    first_delayed: Annotated[tuple[tuple[FilePath, Delay], ...], Meta(max_length=MOST_REPORTED)] = ()


def path_text(path: bytes) -> str:
    """A file's path as text. A byte that is not UTF-8 is written like `\\x8f`."""
    return path.decode(errors="backslashreplace")
