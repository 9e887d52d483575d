"""`jobnet pause`: when the whole cluster has stood still."""

from msgspec import Struct


class Pauses(Struct, omit_defaults=True):
    """Times are on the broker's clock."""

    since: int | None = None
    """When the present pause began. None while the cluster runs."""
    by: str = ""
    total_ms: int = 0
    """The length of all pauses that have ended. A wait's timeout grows by what this has grown since the wait began."""
    past: list[tuple[int, int]] = []
    """The start and end of the latest pauses, oldest first."""

    def covered(self, time: int) -> bool:
        """Whether the cluster was paused at this time, in a pause that has ended."""
        return any(start <= time <= end for start, end in self.past)
