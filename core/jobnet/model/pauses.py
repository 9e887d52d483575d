"""`jobnet pause`: when the whole cluster has stood still."""

from msgspec import Struct
from msgspec.structs import replace

from jobnet.model.access import Caller
from jobnet.model.breaks import Restore

_PAST_KEPT = 100


class Pauses(Struct, omit_defaults=True):
    """Times are on the broker's clock."""

    since: int | None = None
    """When the present pause began. None while the cluster runs."""
    by: str = ""
    total_ms: int = 0
    """The length of all pauses that have ended. A wait's timeout grows by what this has grown since the wait began."""
    past: list[tuple[int, int]] = []
    """The start and end of the latest pauses, oldest first."""
    restore: Restore | None = None
    """The lost writes that the present pause is for. They are stored with the `Breaks`."""

    def begun(self, now: int, by: str) -> "Pauses":
        return Pauses(now, by, self.total_ms, self.past)

    def ended(self, now: int) -> "Pauses":
        start = min(self.since or now, now)
        return Pauses(None, "", self.total_ms + now - start, [*self.past, (start, now)][-_PAST_KEPT:])

    def as_seen_by(self, caller: Caller) -> "Pauses":
        """The runs that a restore names may be any project's."""
        return replace(self, restore=replace(self.restore, examples=[])) if self.restore and caller.is_limited else self

    def covered(self, time: int) -> bool:
        """Whether the cluster was paused at this time, in a pause that has ended."""
        return any(start <= time <= end for start, end in self.past)
